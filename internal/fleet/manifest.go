package fleet

// ManifestFormat is the version of the manifest.
const ManifestFormat = 1

// ManifestParameter is the SSM parameter in which SAM and Terraform describe a deployment.
func ManifestParameter(deployment string) string { return "/dayfly/" + deployment + "/manifest" }

// Manifest tells commands where a deployment's parts are.
type Manifest struct {
	Format     int    `json:"v"`
	WebhookURL string `json:"webhook_url"` // empty for a deployment that only sweeps
	// Environment is the dispatcher function's, so that commands are wired exactly as it is.
	Environment map[string]string `json:"environment"`
	// Images gives the image of each task definition that the deployment made, by the definition's ARN.
	Images           map[string]string `json:"images"`
	WebhookKeySecret string            `json:"webhook_key_secret"`
	TaskLogGroup     string            `json:"task_log_group"`
	AlarmTopic       string            `json:"alarm_topic"` // empty if alarms tell nobody
}
