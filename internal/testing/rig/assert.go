package rig

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Must stops the test at any error.
func Must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Says stops the test unless the value, as fmt prints it, holds every phrase.
func Says(t testing.TB, value any, phrases ...string) {
	t.Helper()
	text := fmt.Sprint(value)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}
