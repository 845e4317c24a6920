package ops

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// UsageError is a mistake in a request.
type UsageError struct {
	Message string
	cause   error
}

func (e *UsageError) Unwrap() error { return e.cause }

func (e *UsageError) Error() string { return e.Message }

// Usagef makes a UsageError.
func Usagef(format string, args ...any) error {
	return &UsageError{Message: fmt.Sprintf(format, args...)}
}

// Refusal is the error of a preflight check or a safety rule.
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

// Safely turns a panic into an error. Every goroutine that a job starts runs
// through it, since a panic there would leave the terminal raw.
func Safely(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("internal error, please report it: %v\n%s", cause, debug.Stack())
			}
		}()
		return work()
	}
}

// Refusing makes a Refusal of an error that is not one yet.
func Refusing(err error) error {
	if err == nil || IsRefusal(err) {
		return err
	}
	return Refuse("", err.Error(), "")
}
