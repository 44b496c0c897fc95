package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dayfly/dayfly/internal/aws/quotas"
	"github.com/dayfly/dayfly/internal/fleet"
)

// Images reads task definitions and registries. Both calls give fleet.ErrNotFound for what is surely missing.
type Images interface {
	Image(ctx context.Context, taskDefinition string) (string, error)
	Architectures(ctx context.Context, image string) ([]fleet.Arch, error)
}

// Account is the AWS side of a deployment.
type Account struct {
	Images     Images
	VCPUs      func(context.Context) (float64, error)
	AlarmTopic string
}

func (a Account) examine(ctx context.Context, report *Report, settings fleet.Settings) {
	for _, pool := range settings.Pools {
		a.checkImage(ctx, report, pool)
	}
	report.pass(CheckImage, "it has a build for each pool's architecture")
	a.checkQuota(ctx, report, settings)
	if a.AlarmTopic == "" {
		report.add(CheckAlarms, Warning, "no alarm topic is set, so nobody hears when jobs wait or the token expires",
			"deploy with alarms on and an SNS topic in `alarm_topic` (SAM: AlarmTopic)")
	}
	report.pass(CheckAlarms, "they go to "+a.AlarmTopic)
}

func (a Account) checkImage(ctx context.Context, report *Report, pool fleet.Pool) {
	const remedy = "run `make image`, which builds both architectures, and deploy the digest that it prints"
	var built []fleet.Arch
	image, err := a.Images.Image(ctx, pool.TaskDefinition)
	if err == nil {
		built, err = a.Images.Architectures(ctx, image)
	}
	switch {
	case errors.Is(err, fleet.ErrNotFound):
		report.add(CheckImage, Failed, fmt.Sprintf("pool %q: %v", pool.Name, err), remedy)
	case err != nil:
		report.skip(fmt.Sprintf("pool %q: %v", pool.Name, err), "let your AWS credentials read ECR and task definitions, or try the image with --launch", CheckImage)
	case !slices.Contains(built, pool.Arch):
		report.add(CheckImage, Failed, fmt.Sprintf("pool %q needs linux/%s, and %s has only %s", pool.Name, pool.Arch, image, built), remedy)
	}
}

func (a Account) checkQuota(ctx context.Context, report *Report, settings fleet.Settings) {
	var need float64
	for _, pool := range settings.Pools {
		need += float64(pool.Max*pool.CPU) / 1024
	}
	if settings.MaxVCPU > 0 {
		need = min(need, float64(settings.MaxVCPU))
	}
	quota, err := a.VCPUs(ctx)
	detail := fmt.Sprintf("the caps allow %g vCPUs, and the account's Fargate quota is %g", need, quota)
	switch {
	case err != nil:
		report.skip(err.Error(), "let your AWS credentials call servicequotas:GetServiceQuota", CheckQuota)
	case quota < need:
		report.add(CheckQuota, Failed, detail, fmt.Sprintf("lower the pools' `max`, set `max_vcpu`, or run `aws service-quotas request-service-quota-increase "+
			"--service-code fargate --quota-code %s --desired-value %g`", quotas.FargateVCPU, need))
	default:
		report.pass(CheckQuota, detail)
	}
}
