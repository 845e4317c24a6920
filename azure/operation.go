package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/fleettui/fleettui/model"
)

// An operation's token is one of these prefixes and its URL. Journals hold it.
const (
	byStatus   = "status "   // Azure-AsyncOperation: answers 200 with a status, even on failure
	byLocation = "location " // Location: answers 202 until it is done
)

// write runs an SDK call that starts a change, and reads the receipt from the
// first reply. The SDK's pollers are not used: their tokens are tied to a Go
// type, and they cannot tell a failed poll from a failed operation.
func write[T any](ctx context.Context, start func(context.Context) (T, error)) (model.Receipt, error) {
	receipt, err := begin(ctx, start)
	return receipt, classed(err)
}

// begin is write, with Azure's whole refusal as its error.
func begin[T any](ctx context.Context, start func(context.Context) (T, error)) (model.Receipt, error) {
	var response *http.Response
	_, err := start(policy.WithCaptureResponse(ctx, &response))
	if response == nil {
		return model.Receipt{}, err
	}
	// Azure accepted it, whatever the SDK makes of the reply.
	receipt := model.Receipt{RequestID: requestID(response)}
	var reply struct {
		Properties struct{ ProvisioningState string }
	}
	if body, err := runtime.Payload(response); err == nil && response.StatusCode != http.StatusAccepted {
		_ = json.Unmarshal(body, &reply) // many replies have no body
	}
	status, location := response.Header.Get("Azure-AsyncOperation"), response.Header.Get("Location")
	switch {
	case reply.Properties.ProvisioningState == model.StateSucceeded:
	case status != "":
		receipt.Operation = model.Operation(byStatus + status)
	case location != "":
		receipt.Operation = model.Operation(byLocation + location)
	}
	return receipt, nil
}

// Poll asks once how an operation stands.
func (c *Client) Poll(ctx context.Context, operation model.Operation) (model.OperationState, error) {
	if operation == "" {
		return model.OperationState{Done: true, Status: model.StateSucceeded}, nil
	}
	if link, ok := strings.CutPrefix(string(operation), byStatus); ok {
		var status operationStatus
		var response *http.Response
		if err := c.get(policy.WithCaptureResponse(ctx, &response), link, &status); err != nil {
			return model.OperationState{}, err
		}
		state := status.state()
		if state.Fault != nil {
			state.Fault.RequestID = requestID(response)
		}
		return state, nil
	}
	link, ok := strings.CutPrefix(string(operation), byLocation)
	if !ok {
		return model.OperationState{}, invalid("the operation's token is not one of ours", "check the job's journal")
	}
	status, _, err := c.send(ctx, http.MethodGet, link, nil)
	switch fault := model.FaultOf(err); {
	case status == http.StatusAccepted:
		return model.OperationState{Status: "InProgress"}, nil
	case err == nil:
		return model.OperationState{Done: true, Status: model.StateSucceeded}, nil
	case fault != nil && (fault.Status == http.StatusBadRequest || fault.Status == http.StatusConflict):
		return model.OperationState{Done: true, Status: model.StateFailed, Fault: fault}, nil
	}
	return model.OperationState{}, err
}

type operationStatus struct {
	Status string
	Error  problem
}

func (s operationStatus) state() model.OperationState {
	state := model.OperationState{Status: model.Clean(s.Status)}
	switch strings.ToLower(s.Status) {
	case "succeeded":
		state.Done, state.Status = true, model.StateSucceeded
	case "failed":
		state.Done, state.Status, state.Fault = true, model.StateFailed, s.Error.fault(0)
	case "canceled", "cancelled":
		s.Error.Code = cmp.Or(s.Error.Code, model.StateCanceled)
		state.Done, state.Status, state.Fault = true, model.StateCanceled, s.Error.fault(0)
	}
	return state
}

// finish waits for a short operation that stands in the way of the next write.
func (c *Client) finish(ctx context.Context, receipt model.Receipt) error {
	const every, patience = 3 * time.Second, 3 * time.Minute
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		switch state, err := c.Poll(ctx, receipt.Operation); {
		case err != nil:
			return err
		case state.Fault != nil:
			return state.Fault
		case state.Done:
			return nil
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
	return &model.Fault{Class: model.FaultBusy, Message: "an update is still running after " + model.Short(patience), Remedy: remedies[model.FaultBusy]}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
