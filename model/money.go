package model

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Money is an amount in billionths of the currency's unit, so that sums of prices are exact.
type Money int64

const moneyUnit = 1e9

// HoursPerMonth is the month by which Azure quotes an hourly price.
const HoursPerMonth = 730

// MoneyOf is that many units of the currency.
func MoneyOf(units float64) Money { return Money(math.Round(units * moneyUnit)) }

// Units is the amount in units of the currency.
func (m Money) Units() float64 { return float64(m) / moneyUnit }

// String has two decimals, and up to four for an amount below 1.
func (m Money) String() string {
	if m >= moneyUnit || m <= -moneyUnit {
		return strconv.FormatFloat(m.Units(), 'f', 2, 64)
	}
	return strings.TrimSuffix(strings.TrimSuffix(strconv.FormatFloat(m.Units(), 'f', 4, 64), "0"), "0")
}

// MarshalJSON writes the amount in units.
func (m Money) MarshalJSON() ([]byte, error) { return json.Marshal(m.Units()) }

// UnmarshalJSON reads an amount in units.
func (m *Money) UnmarshalJSON(data []byte) error {
	var units float64
	err := json.Unmarshal(data, &units)
	*m = MoneyOf(units)
	return err
}

// Monthly is what an hourly cost comes to in a month, in whole units. It is a float, since a large fleet's would overflow Money.
func (m Money) Monthly() float64 { return math.Round(m.Units() * HoursPerMonth) }
