package drain

import "time"

// Options are the choices of every job that drains.
type Options struct {
	DeleteEmptyDirData bool   `json:"deleteEmptyDirData,omitempty" flag:"delete-emptydir-data"`
	DeleteLocalData    bool   `json:"deleteLocalData,omitempty" flag:"delete-local-data"` // not on drain, which keeps the machine
	Force              bool   `json:"force,omitempty" flag:"force"`
	GracePeriod        *int   `json:"gracePeriod,omitempty" flag:"grace-period"` // seconds; nil is each pod's own
	DisableEviction    bool   `json:"disableEviction,omitempty" flag:"disable-eviction"`
	PodSelector        string `json:"podSelector,omitempty" flag:"pod-selector"`
	WaitBlocked        bool   `json:"waitBlocked,omitempty" flag:"wait-blocked"`

	// Timeout limits the drain of each node. It may be NoLimit. Its flag is --timeout on drain.
	Timeout         time.Duration `json:"timeout,omitempty" flag:"drain-timeout"`
	MaxVolumePods   int           `json:"maxVolumePods,omitempty" flag:"max-volume-pods"`
	DetachTimeout   time.Duration `json:"detachTimeout,omitempty" flag:"detach-timeout"`
	ReattachTimeout time.Duration `json:"reattachTimeout,omitempty" flag:"reattach-timeout"`
	MaxDraining     int           `json:"maxDraining,omitempty" flag:"max-draining"`
}
