package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/local"
	"github.com/dayfly/dayfly/internal/stack"
	"github.com/dayfly/dayfly/internal/tfe"
)

func localUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), fmt.Sprintf("user %d", os.Getuid()))
}

type onAWS struct {
	stack    *stack.Stack
	settings fleet.Settings
}

// API uses the stored token. A viewer may not read that, and can use their own TFE_TOKEN, which is sent only to the
// server that their TFE_ADDRESS names.
func (p onAWS) API(ctx context.Context) (*tfe.Admin, error) {
	stored, err := p.stack.Secrets.Credentials(ctx, p.stack.Resources.TokenSecret)
	if err == nil {
		return tfe.NewAdmin(p.settings, stored[0], p.stack.Transport, tfe.SharedRate)
	}
	if errors.Is(err, fleet.ErrNotConnected) {
		return nil, err
	}
	address, _ := config.FromEnvironment().ServerAddress()
	if own := config.ServeFromEnvironment().Token; own != "" && address == p.settings.Address {
		return tfe.NewAdmin(p.settings, own, p.stack.Transport, tfe.SharedRate)
	}
	return nil, fmt.Errorf("%w\nTo use a token of your own, set TFE_TOKEN and TFE_ADDRESS=%s", err, p.settings.Address)
}

func (p onAWS) Nudge(ctx context.Context) {
	_ = p.stack.Queue.Send(ctx, fleet.Hint{Kind: fleet.HintSweep})
}

// Caller waits only briefly for STS, as a pause is urgent and works without a name.
func (p onAWS) Caller(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	identity, err := sts.NewFromConfig(p.stack.AWS).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil || identity.Arn == nil {
		return localUser()
	}
	return *identity.Arn
}

func (p onAWS) StopCommand(task string) string {
	cluster, region := p.stack.Resources.Cluster, p.stack.AWS.Region
	if id := fleet.MicroVMOf(task); id != "" {
		return explain.ShellLine("aws", "lambda-microvms", "terminate-microvm",
			"--region", region, "--microvm-identifier", id)
	}
	return explain.ShellLine("aws", "ecs", "stop-task", "--region", region, "--cluster", cluster, "--task", task)
}

func (p onAWS) DefaultRole(ctx context.Context, definition string) (string, error) {
	input := &ecs.DescribeTaskDefinitionInput{TaskDefinition: &definition}
	output, err := ecs.NewFromConfig(p.stack.AWS).DescribeTaskDefinition(ctx, input)
	if err != nil || output.TaskDefinition == nil {
		return "", err
	}
	return aws.ToString(output.TaskDefinition.TaskRoleArn), nil
}

type onMachine struct {
	folder   local.Folder
	settings fleet.Settings
	own      config.Serve
}

func (p onMachine) API(context.Context) (*tfe.Admin, error) {
	if p.own.Token == "" {
		return nil, errors.New("a local deployment stores no token: set TFE_TOKEN, as for `dayfly serve`")
	}
	return tfe.NewAdmin(p.settings, p.own.Token, localTransport(), tfe.SharedRate)
}

// localTransport is shared, so that a command which asks again and again keeps one connection.
var localTransport = sync.OnceValue(func() *http.Transport { return tfe.NewTransport(nil) })

// Nudge has nothing to do, as a local server looks every second.
func (onMachine) Nudge(context.Context) {}

func (onMachine) Caller(context.Context) string { return localUser() }

func (p onMachine) StopCommand(task string) string { return p.folder.KillCommand(task) }

// DefaultRole is empty, as a local task has no role.
func (onMachine) DefaultRole(context.Context, string) (string, error) { return "", nil }
