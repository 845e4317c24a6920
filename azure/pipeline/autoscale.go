package pipeline

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
)

var (
	autoscaleObject = regexp.MustCompile(`("autoscale"\s*:\s*)(\{[^{}]*\})`)
	autoscaleList   = regexp.MustCompile(`("autoscale"\s*:\s*)\[\s*(\{[^{}]*\})\s*\]`)
)

// firstListPreview is the earliest of AKS's previews that is known to hold a list.
const firstListPreview = "2026-05-02-preview"

// autoscalePolicy is the pipeline policy for the autoscale profile of a VirtualMachines pool. Older
// api-versions, and so perhaps Resource Graph, hold one object where the SDK insists on a list.
// Replies are given the list, and a pool is written in the form of the api-version that is sent.
// It follows the sender, which settles that version.
type autoscalePolicy struct {
	holdsObject sync.Map // by api-version, as the latest reply with a profile showed
}

func (a *autoscalePolicy) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	version := raw.URL.Query().Get("api-version")
	if raw.Method == http.MethodPut && strings.Contains(strings.ToLower(raw.URL.Path), "/managedclusters/") && a.wantsObject(version) {
		request = request.Clone(raw.Context()) // the sender may repeat the original at another version
		if err := sendAsObject(request); err != nil {
			return nil, err
		}
	}
	response, err := request.Next()
	if err != nil {
		return nil, err
	}
	switch body, _ := runtime.Payload(response); { // the transport has it in memory
	case !bytes.Contains(body, []byte(`"autoscale"`)):
	case autoscaleObject.Match(body):
		a.holdsObject.Store(version, true)
		response.Body = io.NopCloser(bytes.NewReader(autoscaleObject.ReplaceAll(body, []byte("$1[$2]"))))
	case autoscaleList.Match(body):
		a.holdsObject.Store(version, false)
	}
	return response, nil
}

// wantsObject goes by the version's date until a reply has shown its form, which that of a manual pool does not.
func (a *autoscalePolicy) wantsObject(version string) bool {
	if object, shown := a.holdsObject.Load(version); shown {
		return object.(bool)
	}
	return isPreview(version) && version < firstListPreview
}

func sendAsObject(request *policy.Request) error {
	if request.Body() == nil {
		return nil
	}
	if err := request.RewindBody(); err != nil {
		return err
	}
	body, err := io.ReadAll(request.Body())
	if err != nil {
		return err
	}
	return request.SetBody(streaming.NopCloser(bytes.NewReader(autoscaleList.ReplaceAll(body, []byte("$1$2")))), "application/json")
}
