#!/usr/bin/env bash
# Builds the runner image, pushes it to ECR and prints the reference to deploy. See docs/image.md.
set -euo pipefail

runner=$(dirname "$0")
repository=${REPOSITORY:-dayfly-runner}
base=${BASE:-docker.io/hashicorp/tfc-agent}
agent_version=${AGENT_VERSION:-1.34.0}
tag=${TAG:-${VERSION:-dev}-$(date -u +%Y%m%d%H%M%S)}
packages=${PACKAGES:-}
engine=${ENGINE:-$(command -v docker || command -v podman || command -v buildah || echo docker)}
export AWS_PAGER=

fail() {
  echo "make image: $*" >&2
  exit 1
}

if [[ ${base##*/} != *[:@]* ]]; then
  base=$base:${agent_version#v}
elif [[ ${AGENT_VERSION:-} ]]; then
  fail "BASE already has a tag or digest: leave out AGENT_VERSION"
fi

archs=$(echo "${ARCHS:-amd64 arm64}" | tr 'A-Z,' 'a-z ' | sed 's/x86_64/amd64/; s/aarch64/arm64/; s#linux/##g' | xargs -n 1 | sort -u)
for arch in ${archs:-nothing}; do
  [[ $arch == amd64 || $arch == arm64 ]] || fail "ARCHS: Fargate runs amd64 and arm64, not $arch"
done
for program in go aws "$engine"; do
  command -v "$program" >/dev/null || fail "$program is not on PATH: install it"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Mistakes in the inputs show before anything is created in AWS.
for arch in $archs; do
  "$runner/context.sh" "$arch" "$work/$arch"
done

if ! uri=$(aws ecr describe-repositories --repository-names "$repository" --query 'repositories[0].repositoryUri' --output text 2>"$work/error"); then
  grep -q RepositoryNotFoundException "$work/error" ||
    fail "cannot read the ECR repository $repository: check your AWS credentials and region$(echo && cat "$work/error")"
  echo "Creating the ECR repository $repository" >&2
  uri=$(aws ecr create-repository --repository-name "$repository" --image-scanning-configuration scanOnPush=true \
    --query repository.repositoryUri --output text)
fi

images=()
for arch in $archs; do
  images+=("$uri:$tag-$arch")
  "$engine" build --platform "linux/$arch" --build-arg "BASE=$base" --build-arg "NATIVE=linux/$(go env GOHOSTARCH)" \
    --build-arg "PACKAGES=${packages//,/ }" --tag "$uri:$tag-$arch" "$work/$arch" >&2 ||
    fail "the $arch build failed. If $base has no linux/$arch image, set BASE or ARCHS"
done

aws ecr get-login-password | "$engine" login --username AWS --password-stdin "${uri%%/*}" >&2

if [[ ${engine##*/} == docker ]]; then
  for image in "${images[@]}"; do
    "$engine" push "$image" >&2
  done
  "$engine" buildx imagetools create --tag "$uri:$tag" "${images[@]}" >&2
  digest=$("$engine" buildx imagetools inspect "$uri:$tag" | awk '$1 == "Digest:" { print $2 }')
else
  list=localhost/dayfly-list-$$
  "$engine" manifest create "$list" >/dev/null
  for image in "${images[@]}"; do
    "$engine" manifest add "$list" "containers-storage:$image" >/dev/null
  done
  "$engine" manifest push --all --rm --digestfile "$work/digest" "$list" "docker://$uri:$tag" >&2
  digest=$(cat "$work/digest")
fi
[[ $digest == sha256:* ]] || fail "pushed $uri:$tag, but $engine gave no digest: look it up with aws ecr describe-images"

[[ ${KNOWN_HOSTS:-} ]] || echo "No KNOWN_HOSTS was given, so modules fetched over SSH will fail the host check." >&2
echo "Deploy this image:" >&2
echo "$uri@$digest"
