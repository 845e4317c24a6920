package nodepool

import "github.com/fleettui/fleettui/model"

// Bill counts the meters of the pool's machines, leaving out those given and those that Azure is deleting.
func (s *Survey) Bill(without ...*model.Machine) model.Bill {
	left := make(map[*model.Machine]bool, len(without))
	for _, machine := range without {
		left[machine] = true
	}
	bill := model.Bill{}
	for _, machine := range s.Seen.Machines {
		if !left[machine] && machine.Phase != model.PhaseDeleting {
			bill[s.Pool.MeterOf(machine, s.Seen.State)]++
		}
	}
	return bill
}

// OS is the operating system of the machines that the pool makes.
func (s *Survey) OS() string { return s.Pool.OS(s.Seen.State, s.Seen.Machines) }
