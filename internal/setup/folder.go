package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dayfly/dayfly/internal/providers"
)

// maxFolderBytes leaves room for the layers on the function's disk of 10 GB.
const maxFolderBytes = 4 << 30

// download copies s3://BUCKET/PREFIX to a folder, and gives that folder. For no address it gives none.
func download(ctx context.Context, request Request, address, folder string) (string, error) {
	if address = strings.TrimSpace(address); address == "" {
		return "", nil
	}
	location, isS3 := strings.CutPrefix(address, "s3://")
	if !isS3 {
		return "", fmt.Errorf("%.200q is not s3://BUCKET/FOLDER: upload the folder with aws s3 sync", address)
	}
	bucket, prefix, _ := strings.Cut(strings.TrimRight(location, "/")+"/", "/")
	request.Log.Info("downloading", "from", address)
	client := s3.NewFromConfig(request.AWS)
	names, err := listFolder(ctx, client, bucket, prefix)
	if err != nil {
		return "", fmt.Errorf("cannot use %s: %w", address, err)
	}
	for _, name := range names {
		if err := downloadFile(ctx, client, bucket, prefix+name, filepath.Join(folder, name)); err != nil {
			return "", fmt.Errorf("cannot download %q from %s: %w", name, address, err)
		}
	}
	return folder, nil
}

func listFolder(ctx context.Context, client *s3.Client, bucket, prefix string) (names []string, err error) {
	objects, err := listObjects(ctx, client, bucket, prefix)
	if err != nil {
		return nil, fmt.Errorf("check that the bucket is in this Region, and lets the setup function read: %w", err)
	}
	var size int64
	for _, object := range objects {
		key := aws.ToString(object.Key)
		if strings.HasSuffix(key, "/") {
			continue // S3's console marks a folder so
		}
		name := strings.TrimPrefix(key, prefix)
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%.200q leads out of the folder: delete it", key)
		}
		if size += aws.ToInt64(object.Size); size > maxFolderBytes {
			return nil, errors.New("it holds over 4 GB: leave large providers to the provider cache")
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil, errors.New("no file is in that folder: upload them with aws s3 sync")
	}
	return names, nil
}

func downloadFile(ctx context.Context, client *s3.Client, bucket, key, path string) error {
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return err
	}
	defer object.Body.Close()
	return providers.WriteFile(path, object.Body, 0o600)
}
