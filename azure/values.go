package azure

import (
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// The SDK's types are all pointers, any of which may be nil. These helpers move
// between them and plain values, and clean outside text on its way in.

func value[T any](pointer *T) T {
	if pointer == nil {
		var zero T
		return zero
	}
	return *pointer
}

// optional is nil for the zero value, which leaves the field out of a request.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func text[T ~string](pointer *T) string { return model.Clean(string(value(pointer))) }

func idOf(pointer *string) model.ID { return model.ID(text(pointer)) }

func number(pointer *int32) int { return int(value(pointer)) }

func texts(pointers []*string) []string {
	var all []string
	for _, pointer := range pointers {
		all = append(all, text(pointer))
	}
	return all
}

// present lists the entries that are not null.
func present[T any](pointers []*T) []*T {
	all := make([]*T, 0, len(pointers))
	for _, pointer := range pointers {
		if pointer != nil {
			all = append(all, pointer)
		}
	}
	return all
}

func first[T any](all []T) T {
	if len(all) == 0 {
		var zero T
		return zero
	}
	return all[0]
}

// listOf is a list of one, or nil for "".
func listOf(item string) []*string {
	if item == "" {
		return nil
	}
	return []*string{&item}
}

// TagsOf cleans tags for display. Use rawTags for those that are written back.
func TagsOf(pointers map[string]*string) model.Tags {
	if len(pointers) == 0 {
		return nil
	}
	tags := make(model.Tags, len(pointers))
	for name, pointer := range pointers {
		tags[model.Clean(name)] = text(pointer)
	}
	return tags
}

func rawTags(pointers map[string]*string) model.Tags {
	tags := make(model.Tags, len(pointers))
	for name, pointer := range pointers {
		tags[name] = value(pointer)
	}
	return tags
}

// mapOf is nil only for a nil map, since an empty one clears a resource's tags.
func mapOf(plain map[string]string) map[string]*string {
	if plain == nil {
		return nil
	}
	pointers := make(map[string]*string, len(plain))
	for key, v := range plain {
		pointers[key] = &v
	}
	return pointers
}

func resourceOf(id, name, location *string, state string, created *time.Time, tags map[string]*string, etag *string) model.Resource {
	return model.Resource{
		ID: idOf(id), Name: text(name), Location: RegionName(value(location)), State: state,
		Created: value(created).UTC(), Tags: TagsOf(tags), ETag: value(etag),
	}
}

// RegionName spells a location as IDs and labels do. Some replies say "East US 2".
func RegionName(location string) string {
	return strings.ToLower(strings.ReplaceAll(model.Clean(location), " ", ""))
}

func quoted[T ~string](text T) string { return strconv.Quote(string(text)) }
