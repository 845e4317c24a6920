package ops

import (
	"context"

	"github.com/fleettui/fleettui/ops/option"
)

// Suggest reads the answers that a job offers for an option that Lookup marks, given the rest of the request. It writes nothing.
func (e *Engine) Suggest(ctx context.Context, request Request, name string) (found option.Suggestions, err error) {
	definition, known := e.definitions.Find(request.Kind())
	if !known {
		return found, Usagef("there is no %s job", request.Kind())
	}
	err = Safely(func() (err error) { found, err = definition.suggest(ctx, e.env, request, name); return err })()
	return found, err
}
