package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Choice is a size in a region at one priority, with the zones where it may go.
type Choice struct {
	Size      string      `json:"size"`
	Region    string      `json:"region"`
	Spot      bool        `json:"spot,omitempty"`
	Zones     []string    `json:"zones"` // a single "" for none
	Family    string      `json:"family,omitempty"`
	VCPUs     int         `json:"vcpus,omitempty"`
	GPUs      int         `json:"gpus,omitempty"`
	Addresses []Addresses `json:"addresses,omitempty"`
	// Allowances bound a create. Rollouts and older journals have none.
	Allowances []Allowance `json:"allowances,omitempty"`
}

// Addresses is what one machine takes from a subnet.
type Addresses struct {
	Subnet model.ID `json:"subnet"`
	Each   int      `json:"each"`
}

func (c Choice) in(zone string) model.Offering {
	return model.Offering{Size: c.Size, Region: c.Region, Zone: zone, Spot: c.Spot}
}

func (c Choice) String() string {
	text := Describe(c.in(""))
	if c.Zones[0] != "" {
		text += ", zones " + strings.Join(c.Zones, " ")
	}
	return text
}

// choiceOf finds the choice that an offering came from.
func (s *Spec) choiceOf(offering model.Offering) Choice {
	at := slices.IndexFunc(s.Choices, func(c Choice) bool {
		return strings.EqualFold(c.Size, offering.Size) && c.Region == offering.Region && c.Spot == offering.Spot
	})
	return s.Choices[max(at, 0)] // a counted pool makes what it makes
}

// wants are the sizes, zones and priorities to try, in order.
type wants struct {
	sizes, zones []string
	spot         []bool
}

func (s *site) wants(template model.Template, options Options) wants {
	w := wants{sizes: template.Sizes, zones: template.Zones, spot: []bool{template.Spot}}
	if set := s.Seen.State.ScaleSet; set != nil {
		w = wants{[]string{set.Size}, set.Zones, []bool{set.Spot}}
	}
	if agent := s.Agent(); agent != nil {
		w = wants{[]string{agent.Size}, agent.Zones, []bool{agent.Spot}}
	}
	if len(options.Sizes) > 0 {
		w.sizes = options.Sizes
	}
	if len(options.Zones) > 0 {
		w.zones = options.Zones
	}
	switch {
	case s.Pool.Kind.Has(model.GrowsByCount):
	case options.Spot && options.OnDemand, !options.Spot && !options.OnDemand && template.Spot && template.OnDemand:
		w.spot = []bool{true, false}
	case options.Spot || options.OnDemand:
		w.spot = []bool{options.Spot}
	}
	if len(w.zones) == 0 {
		w.zones = []string{""}
	}
	return w
}

// choices lists what is both wanted and on offer: priority first, then region, then size.
func (s *site) choices(ctx context.Context, template model.Template, options Options) ([]Choice, error) {
	regions, err := s.regions(options.Regions)
	if err != nil {
		return nil, err
	}
	w := s.wants(template, options)
	if len(w.sizes) == 0 {
		return nil, ops.Refuse(s.Subject(), "it has no size", "give --size, or sizes in its template")
	}
	var choices []Choice
	var dropped []ops.Finding
	imageless := s.regionsWithout(ctx, template.Image)
	for _, region := range regions {
		if slices.Contains(imageless, region) {
			dropped = append(dropped, ops.Finding{Subject: "image " + template.Image.Short(), Problem: "it is not replicated to " + region,
				Remedy: "add that region with az sig image-version update --target-regions"})
			continue
		}
		scope := model.Region{Subscription: Subscription(s.Pool), Location: region}
		catalog, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Size, error) { return s.Env.Cloud.Sizes(ctx, scope) })
		checked := err == nil
		if err := tolerate(s.plan, "the sizes on offer in "+region, err); err != nil {
			return nil, err
		}
		addresses, err := s.addresses(ctx, template, region)
		if err != nil {
			return nil, err
		}
		for _, size := range w.sizes {
			for _, spot := range w.spot {
				choice := Choice{Size: size, Region: region, Spot: spot, Zones: unique(w.zones), Addresses: addresses}
				if checked {
					dropped = append(dropped, choice.narrow(catalog)...)
				}
				if len(choice.Zones) > 0 && !slices.ContainsFunc(choices, func(c Choice) bool { return c.in("") == choice.in("") }) {
					choices = append(choices, choice)
				}
			}
		}
	}
	report := s.plan.Warn
	if len(choices) == 0 {
		report = s.plan.Block
	}
	for _, finding := range dropped {
		report(finding.Subject, finding.Problem, finding.Remedy)
	}
	if len(choices) == 0 {
		return nil, ops.Refuse(s.Subject(), "none of its sizes can be had in its zones", "choose another size, zone or region")
	}
	slices.SortStableFunc(choices, func(a, b Choice) int { return cmp.Compare(slices.Index(w.spot, a.Spot), slices.Index(w.spot, b.Spot)) })
	return choices, nil
}

// narrow fills in the size's facts, keeps the zones where it is offered, and says what it dropped.
func (c *Choice) narrow(catalog []model.Size) []ops.Finding {
	wanted := c.Zones
	c.Zones = nil
	drop := func(problem, remedy string) []ops.Finding {
		return []ops.Finding{{Subject: "size " + c.Size, Problem: problem, Remedy: remedy}}
	}
	at := slices.IndexFunc(catalog, func(s model.Size) bool { return strings.EqualFold(s.Name, c.Size) })
	if at < 0 {
		return drop("it is not offered in "+c.Region, "az vm list-skus --location "+c.Region+" lists those that are")
	}
	size := catalog[at]
	c.Size, c.Family, c.VCPUs, c.GPUs = size.Name, size.Family, size.VCPUs, size.GPUs
	switch {
	case size.Restricted != "":
		return drop(fmt.Sprintf("this subscription cannot use it in %s (%s)", c.Region, size.Restricted), "ask Azure support for access")
	case c.Spot && !size.SpotCapable:
		return drop("it is not offered as spot in "+c.Region, "")
	}
	var missing []string
	for _, zone := range wanted {
		if zone == "" || slices.Contains(size.Zones, zone) {
			c.Zones = append(c.Zones, zone)
		} else {
			missing = append(missing, zone)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return drop(fmt.Sprintf("it is not offered in %s zone %s", c.Region, strings.Join(missing, ", ")),
		"its zones there are: "+cmp.Or(strings.Join(size.Zones, ", "), "none"))
}

func unique(list []string) []string {
	var kept []string
	for _, item := range list {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
