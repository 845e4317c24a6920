package azure

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Subscription is one that the login can see.
type Subscription struct {
	ID    string
	Name  string
	State string // Enabled, Disabled, Warned, PastDue or Deleted
}

// Subscriptions lists those that the login can see.
func (c *Client) Subscriptions(ctx context.Context) ([]Subscription, error) {
	documents, err := list[struct{ SubscriptionID, DisplayName, State string }](ctx, c, c.link("/subscriptions", "2022-12-01"))
	var subscriptions []Subscription
	for _, d := range documents {
		subscriptions = append(subscriptions, Subscription{ID: text(&d.SubscriptionID), Name: text(&d.DisplayName), State: text(&d.State)})
	}
	return subscriptions, err
}

// Grant is what one role allows: its actions, less its exceptions.
type Grant struct {
	Actions    []string
	NotActions []string
}

// Permissions are the login's roles at one scope. Locks and deny assignments are not among them.
type Permissions []Grant

// Permissions reads what the login may do to a resource group or a resource.
func (c *Client) Permissions(ctx context.Context, scope model.ID) (Permissions, error) {
	return list[Grant](ctx, c, c.link(scope+"/providers/Microsoft.Authorization/permissions", "2022-04-01"))
}

// Allow reports whether some role allows an action, such as Microsoft.Compute/virtualMachines/delete.
func (p Permissions) Allow(action string) bool {
	// A role's * spans slashes, and that of path.Match does not.
	flat := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", " ") }
	covers := func(pattern string) bool {
		matched, _ := path.Match(flat(pattern), flat(action)) // a malformed pattern covers nothing
		return matched
	}
	return slices.ContainsFunc(p, func(grant Grant) bool {
		return slices.ContainsFunc(grant.Actions, covers) && !slices.ContainsFunc(grant.NotActions, covers)
	})
}

// Locks lists the locks on a group, above it and within it.
func (c *Client) Locks(ctx context.Context, group model.ID) ([]model.Lock, error) {
	const suffix = "/providers/Microsoft.Authorization/locks"
	documents, err := list[struct {
		ID, Name   string
		Properties struct{ Level string }
	}](ctx, c, c.link(group+suffix, "2020-05-01"))
	var locks []model.Lock
	for _, document := range documents {
		lock := model.Lock{Name: text(&document.Name), Scope: group, Level: text(&document.Properties.Level)}
		// A lock's ID is its scope, the suffix and its name.
		if scope := idOf(&document.ID).Parent().Parent(); scope != "" {
			lock.Scope = scope
		}
		locks = append(locks, lock)
	}
	return locks, err
}
