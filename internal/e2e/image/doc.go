// Package image tests `make image` and what it pushes. HashiCorp's image and ECR are stand-ins on this
// machine. The tests need root, to build images and to mount one.
package image
