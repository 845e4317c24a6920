package azuretest

import (
	"testing"

	"github.com/fleettui/fleettui/model"
)

// Must ends the test on an error, and otherwise gives the result.
func Must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// ErrOf drops the result of a call.
func ErrOf[T any](_ T, err error) error { return err }

// WantFault ends the test unless err is a fault of the class.
func WantFault(t testing.TB, err error, class model.FaultClass) model.Fault {
	t.Helper()
	if model.ClassOf(err) != class {
		t.Fatalf("got %q (%v), want a %s fault", model.ClassOf(err), err, class)
	}
	return *model.FaultOf(err)
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
