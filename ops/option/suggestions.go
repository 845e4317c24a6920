package option

// Suggestions are answers for an option that had to be read from the fleet, the best first.
type Suggestions struct {
	Columns []string   // the headings
	Rows    [][]string // the first cell of each is the answer
	Note    string     // how they were chosen, and what the figures are
}

// Answers are the values alone.
func (s Suggestions) Answers() []string {
	answers := make([]string, len(s.Rows))
	for i, row := range s.Rows {
		answers[i] = row[0]
	}
	return answers
}
