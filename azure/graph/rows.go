package graph

import (
	"encoding/json"
	"time"
	"unique"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// interner decodes once, for a whole pass, the tags and images that a pool's rows have in common.
type interner struct {
	tags   map[string]model.Tags
	images map[imageKey]model.Image
}

type imageKey struct {
	reference string
	ours      bool
}

func newInterner() *interner {
	return &interner{tags: map[string]model.Tags{}, images: map[imageKey]model.Image{}}
}

func (s *interner) tagsOf(encoded json.RawMessage) model.Tags {
	tags, seen := s.tags[string(encoded)]
	if !seen {
		var decoded map[string]*string
		_ = json.Unmarshal(encoded, &decoded) // the graph has null, {} or "" for none
		tags = azure.TagsOf(decoded)
		s.tags[string(encoded)] = tags
	}
	return tags
}

func (s *interner) imageOf(encoded json.RawMessage, tags model.Tags) model.Image {
	key := imageKey{string(encoded), tags[model.TagPool] != ""}
	image, seen := s.images[key]
	if !seen {
		var reference armcompute.ImageReference
		_ = json.Unmarshal(encoded, &reference) // a VM made from a disk has none
		image = azure.ImageOf(reference, tags)
		s.images[key] = image
	}
	return image
}

// intern keeps one copy of a word that many rows hold.
func intern(word string) string { return unique.Make(model.Clean(word)).Value() }

// row holds the columns that every feed projects.
type row struct {
	ID, Name, Location, State, Created string

	Tags json.RawMessage
}

func (r row) resource(shared *interner) model.Resource {
	return model.Resource{
		ID: cleanID(r.ID), Name: model.Clean(r.Name), Location: intern(azure.RegionName(r.Location)), State: intern(r.State),
		Created: parseTime(r.Created), Tags: shared.tagsOf(r.Tags),
	}
}

func decodeRows[Row, Resource any](page json.RawMessage, convert func(*Row) *Resource) ([]*Resource, error) {
	var rows []Row
	if err := json.Unmarshal(page, &rows); err != nil {
		return nil, armerror.Classify(err)
	}
	resources := make([]*Resource, len(rows))
	for i := range rows {
		resources[i] = convert(&rows[i])
	}
	return resources, nil
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text) // the zero time stands for unknown
	return parsed.UTC()
}

func cleanID(id string) model.ID { return model.ID(model.Clean(id)) }
