package grow

import (
	"slices"

	"github.com/fleettui/fleettui/model"
)

// Bill counts the meters of that many new machines. Each is of the first choice that
// quota and addresses leave room for; a stock-out may move it to a later one.
func (s *Spec) Bill(count int, os string) model.Bill {
	bill, used := model.Bill{}, usage{}
	for range count {
		choice := s.Choices[max(slices.IndexFunc(s.Choices, func(c Choice) bool { return used.lack(c) == nil }), 0)]
		used.add(choice)
		bill[model.VMMeter(choice.Size, choice.Region, os, choice.Spot)]++
	}
	return bill
}
