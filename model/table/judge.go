package table

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// answer is what a term says of a row.
type answer uint8

const (
	no answer = iota
	yes
	// cannotTell is the answer on a value that is unknown, and so is its opposite.
	cannotTell
	// notAsShown is cannotTell for a value such as the phase Unknown, which phase!=Running does pick.
	notAsShown
)

func answerOf(truth bool) answer {
	if truth {
		return yes
	}
	return no
}

func (a answer) opposite() answer {
	return [...]answer{no: yes, yes: no, cannotTell: cannotTell, notAsShown: yes}[a]
}

// Unjudged is the rows that a filter could neither pick nor rule out, for want of one field.
type Unjudged[R any] struct {
	Field string
	Rows  []R
}

// Apply returns a new slice of the rows that are known to match.
func (f *Filter[R]) Apply(rows []R, now time.Time) []R {
	kept, _ := f.Judge(rows, now)
	return kept
}

// Judge is Apply, and also returns the rows that no term rules out but some term cannot judge.
func (f *Filter[R]) Judge(rows []R, now time.Time) (kept []R, unjudged []Unjudged[R]) {
	if len(f.terms) == 0 {
		return slices.Clone(rows), nil
	}
	const ruledOut, picked = -2, -1 // any other outcome is the index of the term that cannot tell
	outcomes := mapRows(rows, func() func(R) int16 {
		tests := model.Map(f.terms, func(t term[R]) func(R) answer { return t.begin(now) })
		return func(row R) int16 {
			outcome := int16(picked)
			for i, test := range tests {
				switch test(row) {
				case no:
					return ruledOut
				case cannotTell, notAsShown:
					outcome = int16(i)
				case yes:
				}
			}
			return outcome
		}
	})
	for i, row := range rows {
		switch outcome := outcomes[i]; outcome {
		case ruledOut:
		case picked:
			kept = append(kept, row)
		default:
			field := f.terms[outcome].field
			at := slices.IndexFunc(unjudged, func(u Unjudged[R]) bool { return u.Field == field })
			if at < 0 {
				at, unjudged = len(unjudged), append(unjudged, Unjudged[R]{Field: field})
			}
			unjudged[at].Rows = append(unjudged[at].Rows, row)
		}
	}
	return kept, unjudged
}

// unlessUnknown keeps a term on a column's text from judging a row whose value is unknown.
func unlessUnknown[R any](inner term[R], column Column[R]) term[R] {
	return term[R]{column.Name, func(now time.Time) func(R) answer {
		test := inner.begin(now)
		return func(row R) answer {
			if column.unknown(row) {
				return cannotTell
			}
			result := test(row)
			if result == no && column.Undecided != nil && column.Undecided(row) {
				return notAsShown
			}
			return result
		}
	}}
}
