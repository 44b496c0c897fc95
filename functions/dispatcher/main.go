// Command dispatcher is the Lambda function that consumes the queue.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/dayfly/dayfly/internal/aws/queue"
	"github.com/dayfly/dayfly/internal/aws/session"
	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/stack"
)

func main() {
	resources, resourcesErr := config.ResourcesFromEnvironment()
	loaded, sessionErr := session.Load(context.Background())
	if err := errors.Join(resourcesErr, sessionErr); err != nil {
		log.Fatal(err)
	}
	dispatcher, err := stack.New(loaded, config.FromEnvironment(), resources).Dispatcher(os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(queue.Consume(dispatcher.Handle, dispatcher.Log))
}
