package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// orderTerm compiles <, <=, > and >=, which no row without a value meets.
func orderTerm[R any](column Column[R], operator, value string) (term[R], error) {
	holds := func(order int) bool {
		return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
	}
	value, _ = unquote(value)
	switch {
	case column.Ordered:
		return rankTerm(column, holds, value)
	case column.versioned():
		return versionTerm(column, holds, value)
	case column.Number == nil && column.Time == nil:
		return term[R]{}, fmt.Errorf("%s compares only numbers, ages, versions, images and severities, as in pods>10; for text use = or ~", operator)
	}
	bound, example := parseBound(column, value)
	if math.IsNaN(bound) {
		return term[R]{}, fmt.Errorf("%q is no value for %s; write it as %s%s%s", value, column.Name, column.Name, operator, example)
	}
	return term[R]{column.Name, func(now time.Time) func(R) answer {
		return func(row R) answer {
			number, known := column.number(row, now)
			result := known && holds(cmp.Compare(number, bound))
			// A lower bound settles it if every greater number would give the same answer.
			if column.unknown(row) && (!known || column.Percent || column.Time != nil || result != holds(1)) {
				return cannotTell
			}
			return answerOf(result)
		}
	}}, nil
}

// rankTerm compares by the place in the column's Values.
func rankTerm[R any](column Column[R], holds func(int) bool, value string) (term[R], error) {
	rank := func(text string) int {
		return slices.IndexFunc(column.Values, func(v string) bool { return strings.EqualFold(v, text) })
	}
	bound := rank(value)
	if bound < 0 {
		return term[R]{}, column.neverIs(value)
	}
	return unlessUnknown(textTerm(func(have string) bool { return rank(have) >= 0 && holds(rank(have)-bound) }, column), column), nil
}

func (c *Column[R]) versioned() bool { return c.Version != nil || c.Name == "version" && c.Text != nil }

// versionTerm compares to the bound's precision, so 1.33.4 is neither before nor after 1.33.
func versionTerm[R any](column Column[R], holds func(int) bool, value string) (term[R], error) {
	versionOf := column.Version
	if versionOf == nil {
		versionOf = func(text string) string { return text }
	}
	bound := value
	if !isVersion(bound) {
		bound = versionOf(value)
	}
	if !isVersion(bound) {
		return term[R]{}, fmt.Errorf("%q is no value for %s; give a version, such as 1.33 for Kubernetes or 202612.03 for an image", value, column.Name)
	}
	return term[R]{column.Name, func(time.Time) func(R) answer {
		judge := memo(func(text string) answer {
			switch have := versionOf(text); {
			case text == "":
				return no
			case !strings.ContainsAny(have, digits):
				return cannotTell
			case model.VersionMatches(have, bound):
				return answerOf(holds(0))
			default:
				return answerOf(holds(model.CompareVersions(have, bound)))
			}
		})
		return func(row R) answer {
			if column.unknown(row) {
				return cannotTell
			}
			return judge(column.Text(row))
		}
	}}, nil
}

const digits = "0123456789"

func isVersion(text string) bool {
	return strings.ContainsAny(text, digits) && strings.Trim(text, "v.-"+digits) == ""
}

// parseBound reads a value in the column's unit, or returns NaN. It also gives an example of one.
func parseBound[R any](column Column[R], value string) (bound float64, example string) {
	number := func(text string) float64 {
		if parsed, err := strconv.ParseFloat(text, 64); err == nil {
			return parsed
		}
		return math.NaN()
	}
	switch days, inDays := strings.CutSuffix(value, "d"); {
	case column.Percent:
		return number(strings.TrimSuffix(value, "%")) / 100, "80%"
	case column.Time == nil:
		return number(value), "10"
	case inDays:
		return number(days) * (24 * time.Hour).Seconds(), "7d"
	}
	if duration, err := time.ParseDuration(value); err == nil {
		return duration.Seconds(), ""
	}
	return math.NaN(), "2h"
}

// checkChoices refuses a choice of = that the column can never meet, which would quietly pick no row.
func (c *Column[R]) checkChoices(values string) error {
	for _, choice := range choicesOf(values) {
		plain, quoted := unquote(choice)
		switch {
		case values == "" && c.Values != nil && !c.canMeet(equals(choice)): // as from an unset shell variable
			return c.neverIs(plain)
		case plain == "" || plain == "-" || plain == model.UnknownText:
		case c.Values != nil:
			if !c.canMeet(equals(choice)) {
				return c.neverIs(plain)
			}
		case strings.Contains(choice, "*"):
		case c.Usual != nil:
			if nearest := model.Nearest(plain, c.Usual); nearest != "" && !strings.EqualFold(nearest, plain) && !quoted {
				return fmt.Errorf("%s is not known to be %q; did you mean %q? If not, put it in double quotes", c.Name, plain, nearest)
			}
		case c.Numeric():
			if bound, example := parseBound(*c, plain); math.IsNaN(bound) && (c.Time == nil || !strings.ContainsAny(plain, digits)) {
				return fmt.Errorf("%q is no value for %s; write it as %s=%s", plain, c.Name, c.Name, example)
			}
		case c.Name == "version" && !strings.ContainsAny(plain, digits):
			return fmt.Errorf("%q is no value for %s; write it as %s=1.33.2", plain, c.Name, c.Name)
		}
	}
	return nil
}

// choicesOf splits at commas, unless the text is in quotes.
func choicesOf(values string) []string {
	if _, quoted := unquote(values); quoted {
		return []string{values}
	}
	return strings.Split(values, ",")
}

// canMeet reports whether a test of lower-case text passes on any of the column's Values.
func (c *Column[R]) canMeet(test func(string) bool) bool {
	return slices.ContainsFunc(c.Values, func(value string) bool { return test(strings.ToLower(value)) })
}

func (c *Column[R]) neverIs(value string) error {
	if nearest := model.Nearest(value, c.Values); nearest != "" {
		return fmt.Errorf("%s is never %q; did you mean %q?", c.Name, value, nearest)
	}
	return fmt.Errorf("%s is never %q; it is one of %s", c.Name, value, strings.Join(c.Values, ", "))
}
