package draw

// Region is a named range of rows or of columns, for the mouse. To is past its end.
type Region struct {
	Name     string
	From, To int
}

// Holds reports whether a position lies in the region.
func (r Region) Holds(at int) bool { return at >= r.From && at < r.To }

// The smallest terminal that the console draws in.
const MinWidth, MinHeight = 80, 24

// Roomy is the width from which there is room to spell things out.
const Roomy = 110
