// Package quotas reads the account's limits.
package quotas

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas/types"
)

// FargateVCPU is the code of the quota on concurrent on-demand vCPUs.
const FargateVCPU = "L-3032A538"

// Account is one account's quotas in one region.
type Account struct{ Client *servicequotas.Client }

// VCPUs gives how many on-demand Fargate vCPUs may run at once.
func (a Account) VCPUs(ctx context.Context) (float64, error) {
	applied, err := a.Client.GetServiceQuota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: new("fargate"), QuotaCode: new(FargateVCPU)})
	if err == nil {
		return value(applied.Quota)
	}
	if _, unapplied := errors.AsType[*types.NoSuchResourceException](err); !unapplied {
		return 0, err
	}
	standard, err := a.Client.GetAWSDefaultServiceQuota(ctx, &servicequotas.GetAWSDefaultServiceQuotaInput{ServiceCode: new("fargate"), QuotaCode: new(FargateVCPU)})
	if err != nil {
		return 0, err
	}
	return value(standard.Quota)
}

func value(quota *types.ServiceQuota) (float64, error) {
	if quota == nil || quota.Value == nil {
		return 0, errors.New("AWS gave the quota no value")
	}
	return aws.ToFloat64(quota.Value), nil
}
