package tfe

import (
	"context"
	"slices"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Owner is a workspace or a project, as the holder of notifications.
type Owner struct {
	ID, Name string
	Project  bool
}

func (o Owner) String() string {
	if o.Project {
		return "project " + o.Name
	}
	return o.Name
}

func (o Owner) choice() *gotfe.NotificationConfigurationSubscribableChoice {
	if o.Project {
		return &gotfe.NotificationConfigurationSubscribableChoice{Project: &gotfe.Project{ID: o.ID}}
	}
	return &gotfe.NotificationConfigurationSubscribableChoice{Workspace: &gotfe.Workspace{ID: o.ID}}
}

// Notification is a notification configuration.
type Notification struct {
	ID, Name, URL string
	Enabled       bool
	Complete      bool // it has every run trigger
}

func runTriggers() []gotfe.NotificationTriggerType {
	return []gotfe.NotificationTriggerType{
		gotfe.NotificationTriggerCreated, gotfe.NotificationTriggerPlanning, gotfe.NotificationTriggerNeedsAttention,
		gotfe.NotificationTriggerApplying, gotfe.NotificationTriggerCompleted, gotfe.NotificationTriggerErrored,
	}
}

// Notifications lists an owner's.
func (a *Admin) Notifications(ctx context.Context, owner Owner) ([]Notification, error) {
	return every(ctx, a, func(page int) (fleet.Page[Notification], error) {
		list, err := a.client.api.NotificationConfigurations.List(ctx, owner.ID, &gotfe.NotificationConfigurationListOptions{
			ListOptions: pageOptions(page), SubscribableChoice: owner.choice(),
		})
		if err != nil {
			return fleet.Page[Notification]{}, err
		}
		return toPage(list.Items, list.Pagination, func(from *gotfe.NotificationConfiguration) Notification {
			lacks := func(trigger gotfe.NotificationTriggerType) bool {
				return !slices.Contains(from.Triggers, string(trigger))
			}
			return Notification{ID: from.ID, Name: from.Name, URL: from.URL, Enabled: from.Enabled, Complete: !slices.ContainsFunc(runTriggers(), lacks)}
		}), nil
	})
}

// SaveNotification enables a notification for every run trigger, creating it if it has no ID. TFE
// sends it a test first, and answers 400 if that fails.
func (a *Admin) SaveNotification(ctx context.Context, owner Owner, n Notification, key fleet.Secret) error {
	_, err := once(ctx, a, func() (*gotfe.NotificationConfiguration, error) {
		if n.ID == "" {
			return a.client.api.NotificationConfigurations.Create(ctx, owner.ID, gotfe.NotificationConfigurationCreateOptions{
				DestinationType: new(gotfe.NotificationDestinationTypeGeneric), SubscribableChoice: owner.choice(),
				Name: &n.Name, URL: &n.URL, Token: new(string(key)), Enabled: new(true), Triggers: runTriggers(),
			})
		}
		return a.client.api.NotificationConfigurations.Update(ctx, n.ID, gotfe.NotificationConfigurationUpdateOptions{
			Name: &n.Name, URL: &n.URL, Token: new(string(key)), Enabled: new(true), Triggers: runTriggers(),
		})
	})
	return err
}

// VerifyNotification has TFE send a test, and fails with 400 if the receiver does not take it.
func (a *Admin) VerifyNotification(ctx context.Context, id string) error {
	return a.do(ctx, func() error {
		_, err := a.client.api.NotificationConfigurations.Verify(ctx, id)
		return err
	})
}

// DeleteNotification deletes one.
func (a *Admin) DeleteNotification(ctx context.Context, id string) error {
	return a.do(ctx, func() error { return a.client.api.NotificationConfigurations.Delete(ctx, id) })
}
