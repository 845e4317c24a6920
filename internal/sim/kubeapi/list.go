package kubeapi

import (
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
)

// query reads the options of a list or watch, and the filter that they make.
func (c *call) query() (metav1.ListOptions, func(object) bool, error) {
	var options metav1.ListOptions
	values := c.http.URL.Query()
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&values, &options, nil); err != nil {
		return options, nil, apierrors.NewBadRequest(err.Error())
	}
	byLabel, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return options, nil, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(options.FieldSelector)
	if err != nil {
		return options, nil, apierrors.NewBadRequest(err.Error())
	}
	terms := byField.Requirements()
	readers := make([]func(object) string, len(terms))
	for i, term := range terms {
		if readers[i] = c.res.field(term.Field); readers[i] == nil {
			return options, nil, apierrors.NewBadRequest("field label not supported: " + term.Field)
		}
	}
	return options, func(obj object) bool {
		if c.Namespace != "" && obj.GetNamespace() != c.Namespace {
			return false
		}
		for i, term := range terms {
			if (readers[i](obj) == term.Value) == (term.Operator == selection.NotEquals) {
				return false
			}
		}
		return byLabel.Matches(labels.Set(obj.GetLabels()))
	}, nil
}

// snapshot is what remains of a list, as it stood at one revision.
type snapshot struct {
	res      *resource
	revision uint64
	objects  []object
}

// pageCache keeps the snapshots behind the most recent continue tokens.
type pageCache struct {
	issued    int
	snapshots map[int]snapshot
}

const pagesKept = 256

func (p *pageCache) save(rest snapshot) (token string) {
	if p.snapshots == nil {
		p.snapshots = map[int]snapshot{}
	}
	p.issued++
	p.snapshots[p.issued] = rest
	delete(p.snapshots, p.issued-pagesKept)
	return strconv.Itoa(p.issued)
}

func (p *pageCache) load(res *resource, token string) (snapshot, error) {
	id, err := strconv.Atoi(token)
	rest, ok := p.snapshots[id]
	switch {
	case err != nil || (ok && rest.res != res):
		return rest, apierrors.NewBadRequest(fmt.Sprintf("invalid continue token: %q", token))
	case !ok:
		return rest, apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result.")
	}
	return rest, nil
}

func (s *Server) listPage(c *call) (runtime.Object, error) {
	options, match, err := c.query()
	if err != nil {
		return nil, err
	}
	page := snapshot{res: c.res, revision: s.revision}
	switch {
	case options.Continue == "":
		page.objects = s.list(c.res, match)
	case options.ResourceVersion != "" && options.ResourceVersion != "0":
		return nil, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	default:
		if page, err = s.pages.load(c.res, options.Continue); err != nil {
			return nil, err
		}
	}

	list := c.res.newList()
	header := list.(metav1.ListInterface)
	header.SetResourceVersion(formatRevision(page.revision))
	// The real server answers resourceVersion=0 whole from its cache, whatever the limit.
	if limit := int(options.Limit); limit > 0 && limit < len(page.objects) && (options.ResourceVersion != "0" || options.Continue != "") {
		rest := snapshot{c.res, page.revision, page.objects[limit:]}
		header.SetContinue(s.pages.save(rest))
		if options.LabelSelector == "" && options.FieldSelector == "" {
			header.SetRemainingItemCount(new(int64(len(rest.objects))))
		}
		page.objects = page.objects[:limit]
	}
	items := make([]runtime.Object, len(page.objects))
	for i, obj := range page.objects {
		items[i] = obj
	}
	return list, meta.SetList(list, items)
}
