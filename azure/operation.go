package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/azure/pipeline"
	"github.com/fleettui/fleettui/model"
)

// An operation's token is one of these prefixes and its URL. Journals hold it.
const (
	byStatus   = "status "   // Azure-AsyncOperation: answers 200 with a status, even on failure
	byLocation = "location " // Location, or the resource itself: answers 202, or a provisioning state that is not final, until it is done
)

// starter is an SDK call that starts a change. Its result, usually a poller, is not used.
type starter func(context.Context) (any, error)

// write starts a change, and reads the receipt from the first reply. The SDK's pollers are not
// used: their tokens are tied to a Go type, and they cannot tell a failed poll from a failed operation.
func write(ctx context.Context, start starter) (model.Receipt, error) {
	receipt, err := writeUnclassified(ctx, start)
	return receipt, armerror.Classify(err)
}

// writeUnclassified is write, with Azure's whole refusal as its error.
func writeUnclassified(ctx context.Context, start starter) (model.Receipt, error) {
	var response *http.Response
	_, err := start(policy.WithCaptureResponse(ctx, &response))
	if response == nil {
		return model.Receipt{}, err
	}
	// Azure accepted it, whatever the SDK makes of the reply.
	return model.Receipt{RequestID: pipeline.RequestID(response), Operation: operationOf(response)}, nil
}

// operationOf picks what to poll, in the SDK's order. It is "" for a change that is already over.
func operationOf(first *http.Response) model.Operation {
	var state string
	if first.StatusCode != http.StatusAccepted {
		body, _ := runtime.Payload(first) // the transport has it in memory
		state = provisioningState(body)
	}
	status, location := first.Header.Get("Azure-AsyncOperation"), first.Header.Get("Location")
	switch {
	case strings.EqualFold(state, model.StateSucceeded):
	case status != "":
		return model.Operation(byStatus + status)
	case location != "":
		return model.Operation(byLocation + location)
	case state != "" && !(operationStatus{Status: state}).state().Done:
		return model.Operation(byLocation + first.Request.URL.String())
	}
	return ""
}

// provisioningState is "" for a reply that holds no resource.
func provisioningState(body []byte) string {
	var resource struct {
		Properties struct{ ProvisioningState string }
	}
	_ = json.Unmarshal(body, &resource) // many replies have no body
	return resource.Properties.ProvisioningState
}

// Poll asks once how an operation stands.
func (c *Client) Poll(ctx context.Context, operation model.Operation) (model.OperationState, error) {
	if operation == "" {
		return model.OperationState{Done: true, Status: model.StateSucceeded}, nil
	}
	if link, ok := strings.CutPrefix(string(operation), byStatus); ok {
		return c.pollStatus(ctx, link)
	}
	if link, ok := strings.CutPrefix(string(operation), byLocation); ok {
		return c.pollLocation(ctx, link)
	}
	return model.OperationState{}, armerror.Invalid("the operation's token is not one of ours", "check the job's journal")
}

func (c *Client) pollStatus(ctx context.Context, link string) (model.OperationState, error) {
	var status operationStatus
	var response *http.Response
	if err := c.get(policy.WithCaptureResponse(ctx, &response), link, &status); err != nil {
		return model.OperationState{}, err
	}
	if status.Status == "" {
		return model.OperationState{}, armerror.Classify(errors.New("an operation has no status"))
	}
	state := status.state()
	if state.Fault != nil {
		state.Fault.RequestID = pipeline.RequestID(response)
	}
	return state, nil
}

func (c *Client) pollLocation(ctx context.Context, link string) (model.OperationState, error) {
	status, body, err := c.send(ctx, http.MethodGet, link, nil)
	switch fault := model.FaultOf(err); {
	case status == http.StatusAccepted:
		return model.OperationState{Status: "InProgress"}, nil
	case err == nil:
		return operationStatus{Status: cmp.Or(provisioningState(body), model.StateSucceeded)}.state(), nil
	case fault != nil && (fault.Status == http.StatusBadRequest || fault.Status == http.StatusConflict):
		return model.OperationState{Done: true, Status: model.StateFailed, Fault: fault}, nil
	}
	return model.OperationState{}, err
}

type operationStatus struct {
	Status string
	Error  armerror.Body
}

func (s operationStatus) state() model.OperationState {
	state := model.OperationState{Status: model.Clean(s.Status)}
	switch strings.ToLower(s.Status) {
	case "succeeded":
		state.Done, state.Status = true, model.StateSucceeded
	case "failed":
		state.Done, state.Status, state.Fault = true, model.StateFailed, s.Error.Fault(0)
	case "canceled", "cancelled":
		s.Error.Code = cmp.Or(s.Error.Code, model.StateCanceled)
		state.Done, state.Status, state.Fault = true, model.StateCanceled, s.Error.Fault(0)
	}
	return state
}

// awaitOperation waits for a short operation that must end before the next write.
func (c *Client) awaitOperation(ctx context.Context, receipt model.Receipt) error {
	const every, timeout = 3 * time.Second, 3 * time.Minute
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		switch state, err := c.Poll(ctx, receipt.Operation); {
		case err != nil:
			return err
		case state.Fault != nil:
			return state.Fault
		case state.Done:
			return nil
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return armerror.NewFault(model.FaultBusy, "an update is still running after "+model.Short(timeout))
}
