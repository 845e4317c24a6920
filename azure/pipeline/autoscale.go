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
	autoscaleList   = regexp.MustCompile(`("autoscale":)\[(\{[^{}]*\})\]`)
)

// autoscalePolicy is the pipeline policy for the autoscale profile of a VirtualMachines pool. Older
// api-versions, and so perhaps Resource Graph, hold one object where the SDK insists on a list.
// Replies are given the list, and a pool is written in the form in which it was last read.
type autoscalePolicy struct {
	readAsObject sync.Map // a set of lower-cased paths
}

func (a *autoscalePolicy) Do(request *policy.Request) (*http.Response, error) {
	path := strings.ToLower(request.Raw().URL.Path)
	if _, older := a.readAsObject.Load(path); older && request.Raw().Method == http.MethodPut {
		if err := sendAsObject(request); err != nil {
			return nil, err
		}
	}
	response, err := request.Next()
	if err != nil {
		return nil, err
	}
	body, _ := runtime.Payload(response) // the transport has it in memory
	if bytes.Contains(body, []byte(`"autoscale"`)) && autoscaleObject.Match(body) {
		a.readAsObject.Store(path, true)
		response.Body = io.NopCloser(bytes.NewReader(autoscaleObject.ReplaceAll(body, []byte("$1[$2]"))))
	} else {
		a.readAsObject.Delete(path)
	}
	return response, nil
}

func sendAsObject(request *policy.Request) error {
	body, err := io.ReadAll(request.Body())
	if err != nil {
		return err
	}
	return request.SetBody(streaming.NopCloser(bytes.NewReader(autoscaleList.ReplaceAll(body, []byte("$1$2")))), "application/json")
}
