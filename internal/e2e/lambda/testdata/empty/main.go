// Command empty is the least that a Go function can be, to compare start-up times with.
package main

import "github.com/aws/aws-lambda-go/lambda"

func main() { lambda.Start(func() {}) }
