package setup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/avast/retry-go/v4"

	"github.com/dayfly/dayfly/internal/fleet"
)

// customResource is CloudFormation's request. The wrapper in aws-lambda-go answers only once, and trusts no other CA.
type customResource struct {
	RequestType        string
	ResponseURL        string
	ResourceProperties json.RawMessage
	resourceIDs
}

// resourceIDs are sent back as they came.
type resourceIDs struct {
	Stack    string `json:"StackId"`
	Request  string `json:"RequestId"`
	Logical  string `json:"LogicalResourceId"`
	Physical string `json:"PhysicalResourceId"`
}

// reply tells CloudFormation how the action ended.
func (c customResource) reply(ctx context.Context, transport http.RoundTripper, answer any, failure error) error {
	response := struct {
		resourceIDs
		Status string
		Reason string `json:",omitempty"`
		Data   any    `json:",omitempty"`
	}{resourceIDs: c.resourceIDs, Status: "SUCCESS", Data: answer}
	// A new id would make CloudFormation delete the resource under its old one.
	response.Physical = cmp.Or(c.Physical, c.Logical)
	if failure != nil {
		// A response may have 4,096 bytes, and JSON spends up to six on a character.
		response.Status, response.Reason, response.Data = "FAILED", fmt.Sprintf("%.550s", failure), nil
	}
	body, err := json.Marshal(response)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: transport, Timeout: answerTime / 4}
	return retry.Do(func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPut, c.ResponseURL, bytes.NewReader(body))
		if err != nil {
			return errors.New("CloudFormation gave no valid URL for the answer")
		}
		stored, err := client.Do(request)
		if err != nil {
			return fmt.Errorf("cannot answer CloudFormation through S3: %w", fleet.WithoutURL(err))
		}
		defer stored.Body.Close()
		if stored.StatusCode != http.StatusOK {
			return fmt.Errorf("cannot answer CloudFormation through S3: %s", stored.Status)
		}
		return nil
	}, retry.Context(ctx), retry.Attempts(5), retry.LastErrorOnly(true))
}
