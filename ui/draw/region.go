package draw

type Region struct {
	Name     string
	From, To int
}

func (r Region) Holds(at int) bool { return at >= r.From && at < r.To }

// The smallest terminal that the console draws in.
const MinWidth, MinHeight = 80, 24

// Roomy is the width from which there is room to spell things out.
const Roomy = 110
