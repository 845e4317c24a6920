package model

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// SharedJob is a job's record in a cluster: who runs it, and its journal. Whoever may write
// there can write anything in it. The JSON is a stored format.
type SharedJob struct {
	ID string `json:"id"`
	// Cluster is the job's own name for the cluster that holds this record.
	Cluster string `json:"cluster"`
	// Home is set in every cluster of a job but the one that holds its journal, and names that one.
	Home *ClusterRef `json:"home,omitempty"`
	// Header is the Digest of the journal's first line, which holds the spec.
	Header string `json:"header"`

	// These repeat the journal, for a reader who does not load it.
	Kind     string    `json:"kind"`
	Title    string    `json:"title"`
	Operator string    `json:"operator"`
	Pools    []string  `json:"pools,omitempty"`
	State    string    `json:"state"`
	Started  time.Time `json:"started"`
	Changed  time.Time `json:"changed"`
	Ended    bool      `json:"ended,omitempty"` // it succeeded, was cancelled, or was refused before any change

	// Runner is the one run that may add to the journal. It is zero once that run has let go.
	Runner  Runner    `json:"runner,omitzero"`
	Claimed time.Time `json:"claimed,omitzero"` // when the Runner took it
	Written time.Time `json:"written"`

	// The journal is the Segments and then the Tail. Size and Digest are of the whole.
	Size     int              `json:"size,omitempty"`
	Digest   string           `json:"digest,omitempty"`
	Segments []JournalSegment `json:"segments,omitempty"`
	// Outgrown says that the journal went on past its size limit, on the Runner's machine alone.
	Outgrown bool `json:"outgrown,omitempty"`

	Tail     string            `json:"-"`
	Progress string            `json:"-"`
	Controls map[string]string `json:"-"` // left for the Runner, as JSON, by ID

	Place RecordPlace `json:"-"`
	// Unreadable says why the record could not be decoded. Only ID and Place are then set.
	Unreadable string `json:"-"`
	Newer      bool   `json:"-"` // the reason is that a newer fleettui wrote it
}

// JournalSegment is a stretch of a journal that has an object of its own.
type JournalSegment struct {
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

// RecordPlace is where a record was read, and at which version. It is zero for a new one.
type RecordPlace struct {
	Namespace, Name string
	Version         string
	Fallback        bool   // the namespace is the one that more people may write in
	Content         string // a Digest of the record
	Supersedes      string // in the fallback, the Content of the primary namespace's record that it replaces
}

// Digest is the SHA-256 of data, in hexadecimal.
func Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
