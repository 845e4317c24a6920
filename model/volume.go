package model

// Volume is a PersistentVolume.
type Volume struct {
	Name         string
	Claim        string     // namespace/name
	Driver       string     // CSI
	Handle       string     // for an Azure disk, its ID
	SingleAttach bool       // no ReadWriteMany or ReadOnlyMany
	AnyOf        []Selector // its node affinity
}

// Attachment is a VolumeAttachment.
type Attachment struct {
	Volume   string
	Node     string
	Attached bool
	Error    string
}
