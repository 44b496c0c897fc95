package world

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/dayfly/dayfly/internal/fleet"
)

// foreignProcess runs until it is told to stop.
type foreignProcess func(code int)

func (exit foreignProcess) Terminate() { exit(0) }
func (foreignProcess) Kill()           {}

// RunForeignTask starts a task of another deployment in the same cluster, which Dayfly must leave alone.
func (w *World) RunForeignTask(deployment, pool string) error {
	_, err := w.ECS.RunTask(context.Background(), &ecs.RunTaskInput{
		Cluster: new(cluster), TaskDefinition: new("amd64"), LaunchType: types.LaunchTypeFargate, StartedBy: &deployment, Group: new(fleet.TaskGroup(w.newID(), pool)),
		NetworkConfiguration: &types.NetworkConfiguration{AwsvpcConfiguration: &types.AwsVpcConfiguration{Subnets: []string{"subnet-c"}}},
		Overrides:            &types.TaskOverride{Cpu: new("256"), Memory: new("512")},
	})
	return err
}
