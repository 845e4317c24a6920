package azure

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/model"
)

func (c *Client) link(path model.ID, apiVersion string) string {
	return c.endpoint + (&url.URL{Path: string(path)}).EscapedPath() + "?api-version=" + apiVersion
}

// send makes a request that the SDK has no client for, or whose reply its types cut short.
func (c *Client) send(ctx context.Context, method, link string, body any) (status int, reply []byte, err error) {
	request, err := runtime.NewRequest(ctx, method, link)
	if err != nil {
		return 0, nil, invalid("the request has no valid URL", "check the resource ID")
	}
	request.Raw().Header.Set("Accept", "application/json")
	if body != nil {
		if err := runtime.MarshalAsJSON(request, body); err != nil {
			return 0, nil, classed(err)
		}
	}
	response, err := c.pipeline.Do(request)
	if err != nil {
		return 0, nil, classed(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err = runtime.Payload(response)
	return response.StatusCode, reply, classed(err)
}

func (c *Client) get(ctx context.Context, link string, into any) error {
	_, reply, err := c.send(ctx, http.MethodGet, link, nil)
	if err != nil {
		return err
	}
	return classed(json.Unmarshal(reply, into))
}

// withHeader adds a header that the SDK has no option for, unless it is empty.
func withHeader(ctx context.Context, name, value string) context.Context {
	if value == "" {
		return ctx
	}
	header := http.Header{}
	header.Set(name, value)
	return policy.WithHTTPHeader(ctx, header)
}

type queryKey struct{}

// withQuery adds query parameters that the SDK has no option for.
func withQuery(ctx context.Context, query url.Values) context.Context {
	return context.WithValue(ctx, queryKey{}, query)
}

func setQuery(link *url.URL, values url.Values) {
	query := link.Query()
	maps.Copy(query, values)
	link.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // as the SDK spells a space
}

// checkID keeps a malformed ID, or one of another type, out of a URL.
func checkID(id model.ID, wantType string) error {
	if _, err := model.ParseID(string(id), wantType); err != nil {
		message, remedy, _ := strings.Cut(model.Clean(err.Error()), "; ")
		return invalid(message, remedy)
	}
	return nil
}
