package ops

import (
	"errors"
	"fmt"
)

// UsageError is a request that makes no sense as it stands.
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

// Usagef makes a UsageError.
func Usagef(format string, args ...any) error {
	return &UsageError{Message: fmt.Sprintf(format, args...)}
}

// Refusal is a preflight or a safety rule saying no, before anything was changed.
type Refusal struct{ Finding }

func (r *Refusal) Error() string { return r.String() }

// Refuse makes a Refusal.
func Refuse(subject, problem, remedy string) error {
	return &Refusal{Finding{Subject: subject, Problem: problem, Remedy: remedy}}
}

// IsRefusal reports whether a Refusal is in err's chain.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}
