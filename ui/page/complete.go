package page

import (
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// sampleRows bounds the rows that a completion looks at, since it runs on the UI loop.
const sampleRows = 500

// nearbyMachines are those of the rows from the top of the screen on.
func (p *List) nearbyMachines(yield func(*model.Machine) bool) {
	for i := p.visible[0]; i < min(p.visible[0]+sampleRows, p.sheet.shown.count()); i++ {
		if m := p.sheet.shown.subject(i).Machine; m != nil && !yield(m) {
			return
		}
	}
}

// MachineNames completes a machine's name.
func (p *List) MachineNames() []string {
	var names []string
	for m := range p.nearbyMachines {
		names = append(names, m.Name)
	}
	return names
}

// ExtraColumns completes label:KEY and tag:NAME.
func (p *List) ExtraColumns() []string {
	names := map[string]bool{}
	for m := range p.nearbyMachines {
		for key := range m.Labels() {
			names["label:"+key] = true
		}
		for name := range m.Tags() {
			names["tag:"+name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Fields are what the list can be filtered and sorted by.
func (p *List) Fields() []string { return p.sheet.fields }

// FilterTerms completes a field's name, and then the values of one that is a column.
func (p *List) FilterTerms(word string) []string {
	var terms []string
	typed, _, wantsValue := strings.Cut(word, "=")
	if !wantsValue {
		for _, name := range p.sheet.fields {
			terms = append(terms, name+"=")
		}
		return terms
	}
	index := slices.IndexFunc(p.sheet.columns, func(c column) bool { return strings.EqualFold(c.name, typed) })
	for all, i := p.sheet.all, 0; index >= 0 && i < all.count(); i += all.count()/sampleRows + 1 {
		if value := all.text(i, index); value != "" && !strings.Contains(value, " ") {
			terms = append(terms, p.sheet.columns[index].name+"="+value)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}
