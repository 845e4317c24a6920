package graph

import (
	"encoding/json"
	"slices"

	"github.com/fleettui/fleettui/model"
)

// sparing folds the readers of disks and of public IPs into one, if the options ask for that. Seven
// queries fill our share of the quota for five seconds, and a command does not wait that long for an eighth.
func (p *Poller) sparing(readers []*queryReader) []*queryReader {
	reads := func(feed model.Feed) func(*queryReader) bool {
		return func(r *queryReader) bool { return r.source.Feed == feed }
	}
	if !p.options.SpareQuery || !slices.ContainsFunc(readers, reads(model.FeedDisks)) || !slices.ContainsFunc(readers, reads(model.FeedPublicIPs)) {
		return readers
	}
	readers = slices.DeleteFunc(readers, reads(model.FeedPublicIPs))
	for _, r := range readers {
		if r.source.Feed == model.FeedDisks {
			filter := unattached + " or type =~ '" + model.TypePublicIP + "'"
			r.query = query{kql("Resources", model.TypeDisk, filter, slices.Concat(diskColumns, ipColumns)...), decodeDisksAndIPs}
			r.sink = alsoIPs{r.sink}
		}
	}
	return readers
}

func decodeDisksAndIPs(page json.RawMessage, shared *interner) (model.Resources, error) {
	disks, err := decodeDisks(page, shared)
	if err != nil {
		return model.Resources{}, err
	}
	ips, err := decodePublicIPs(page, shared)
	return model.Resources{
		Disks:     slices.DeleteFunc(disks.Disks, func(d *model.Disk) bool { return d.ID.Type() != model.TypeDisk }),
		PublicIPs: slices.DeleteFunc(ips.PublicIPs, func(ip *model.PublicIP) bool { return ip.ID.Type() != model.TypePublicIP }),
	}, err
}

// alsoIPs reports a pass of the disks' feed as one of the public IPs' feed too.
type alsoIPs struct{ model.CloudSink }

func (s alsoIPs) SetSource(source model.Source) {
	s.CloudSink.SetSource(source)
	source.Feed = model.FeedPublicIPs
	s.CloudSink.SetSource(source)
}

func (s alsoIPs) AddPage(pass model.Pass, page model.Resources) {
	s.CloudSink.AddPage(pass, model.Resources{Disks: page.Disks})
	pass.Feed = model.FeedPublicIPs
	s.CloudSink.AddPage(pass, model.Resources{PublicIPs: page.PublicIPs})
}

func (s alsoIPs) EndPass(pass model.Pass) {
	s.CloudSink.EndPass(pass)
	pass.Feed = model.FeedPublicIPs
	s.CloudSink.EndPass(pass)
}
