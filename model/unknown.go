package model

import (
	"encoding/json"
	"fmt"
)

// UnknownText is how a value that is not known is shown.
const UnknownText = "?"

// Maybe is a value that may be unknown, as its zero value is. It prints as ? and encodes as null.
// Its fields are private so that no sum or comparison can take unknown for zero.
type Maybe[T any] struct {
	value T
	known bool
}

// Known is a value that is known.
func Known[T any](value T) Maybe[T] { return Maybe[T]{value, true} }

// KnownIf is the value, or unknown.
func KnownIf[T any](value T, known bool) Maybe[T] {
	if !known {
		return Maybe[T]{}
	}
	return Known(value)
}

// Get returns the value, and whether it is known.
func (m Maybe[T]) Get() (T, bool) { return m.value, m.known }

// IsKnown reports whether there is a value.
func (m Maybe[T]) IsKnown() bool { return m.known }

// String is the value, or ?.
func (m Maybe[T]) String() string {
	if !m.known {
		return UnknownText
	}
	return fmt.Sprint(m.value)
}

// MarshalJSON writes the value, or null.
func (m Maybe[T]) MarshalJSON() ([]byte, error) {
	if !m.known {
		return []byte("null"), nil
	}
	return json.Marshal(m.value)
}

// UnmarshalJSON takes null for unknown.
func (m *Maybe[T]) UnmarshalJSON(data []byte) error {
	var value *T
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	if *m = (Maybe[T]{}); value != nil {
		*m = Known(*value)
	}
	return nil
}

// Number is what a Total can add up.
type Number interface{ ~int | ~int64 | ~float64 }

// Total is a sum that counts the parts that it lacks. No part is negative, so Sum is a lower bound.
type Total[N Number] struct {
	Sum   N   // of the parts that are known
	Lacks int // how many parts are not
}

// Add is the total with one more part.
func (t Total[N]) Add(part Maybe[N]) Total[N] {
	if !part.known {
		return Total[N]{t.Sum, t.Lacks + 1}
	}
	return Total[N]{t.Sum + part.value, t.Lacks}
}

// Plus is the sum of both.
func (t Total[N]) Plus(u Total[N]) Total[N] { return Total[N]{t.Sum + u.Sum, t.Lacks + u.Lacks} }

// Exact is the sum, which is unknown if any part is.
func (t Total[N]) Exact() Maybe[N] { return KnownIf(t.Sum, t.Lacks == 0) }

// String is 12 for a whole sum, 12+? for one that lacks parts, and ? if that leaves nothing.
func (t Total[N]) String() string {
	switch {
	case t.Lacks == 0:
		return fmt.Sprint(t.Sum)
	case t.Sum == 0:
		return UnknownText
	}
	return fmt.Sprint(t.Sum) + "+" + UnknownText
}

// MarshalJSON writes the sum, or null if it lacks a part.
func (t Total[N]) MarshalJSON() ([]byte, error) { return t.Exact().MarshalJSON() }
