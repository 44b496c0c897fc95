#!/bin/sh
# Runs the user's own hook, then tells Terraform where providers come from.
set -euf
: "${mirror?}" "${mirrored?}" "${only_source?}" "${network_mirror?}" "${air_gapped?}" # Install sets these above.

if [ -e "$0.own" ]; then
  "$0.own" "$@"
fi

quoted() {
  printf '"%s"' "$(printf %s "$1" | sed 's/[\\"]/\\&/g')"
}

exclude() {
  [ $# -gt 0 ] || return 0
  echo '    exclude = ['
  for pattern; do
    echo "      $(quoted "$pattern"),"
  done
  echo '    ]'
}

# Matches the end of a build's path in a mirror: /HOST/NAMESPACE/TYPE/ and a packed or unpacked build.
build='/([[:alnum:]][[:alnum:].:-]*/[[:alnum:]-]+/[[:alnum:]-]+)/([0-9][^/]*/linux_[[:alnum:]]+|terraform-provider-[^/]*_linux_[[:alnum:]]+\.zip)$'

# A provider_installation block turns off the folders that Terraform searches by itself, so they are
# named again. The run's home holds the configuration, whose working directory is not known here.
builds=$(find -L "$HOME" "$PWD" /usr/local/share/terraform /usr/share/terraform \
  \( -name .terraform -o -name .git \) -prune -o -path '*/plugins/*' -print 2>/dev/null |
  grep -E "/plugins$build" | sort -u)

# A repository may hold several workspaces, each with its own terraform.d. A relative path gives each only its
# own, as without the block. Terraform fails where that path is missing, so every module gets an empty one.
folders=$(printf '%s\n' "$builds" | sed -nE "s#$build##p" | sed 's#.*/\(terraform\.d/plugins\)$#\1#' | sort -u)
if printf '%s\n' "$folders" | grep -Fqx terraform.d/plugins; then
  find "$HOME" "$PWD" \( -name .terraform -o -name .git \) -prune -o \( -name '*.tf' -o -name '*.tf.json' \) -print 2>/dev/null |
    sed 's#[^/]*$#terraform.d/plugins#' | sort -u | tr '\n' '\0' | xargs -0 mkdir -p 2>/dev/null || true
fi

# A provider shipped here has no other source, as without the block. One that lies elsewhere may
# belong to another workspace of the same repository, and must not block this one's versions.
shipped=$(printf '%s\n' "$builds" | sed -nE "s#.*$build#\\1#p")
only_source="$only_source $(printf '%s\n' "$builds" | grep -F "$PWD/terraform.d/plugins/" | sed -nE "s#.*$build#\\1#p")"

# The workspace or the user's hook may have pointed Terraform away from the agent's file.
config=$(sed -n 's/^TF_CLI_CONFIG_FILE=//p' "${TFC_AGENT_ENV:-/dev/null}" 2>/dev/null | tail -n 1)
config=${config:-${TF_CLI_CONFIG_FILE:-$HOME/.terraformrc}}

# An apply may get the plan's file back, with the block of an older image in it.
settings=
if [ -e "$config" ]; then
  settings=$(sed '/^# dayfly: begin$/,/^# dayfly: end$/d' "$config")
fi
if printf '%s\n' "$settings" | grep -Eq '^[[:space:]]*provider_installation'; then
  echo "dayfly: $config has a provider_installation block, and Terraform allows only one." >&2
  echo "Remove it: this pool's mirrors need their own. For a mirror's URL, set the pool's network_mirror." >&2
  exit 1
fi

# An in-house host is never asked, unless the run has a token for it: then it is a private registry,
# which may serve other providers.
in_house=
for address in $mirrored $shipped; do
  host=${address%%/*}
  case $host in registry.terraform.io | registry.opentofu.org) continue ;; esac
  if printf '%s\n' "$settings" | grep -Fq "credentials \"$host\"" ||
    printenv "TF_TOKEN_$(echo "$host" | sed 's/-/__/g; s/\./_/g')" >/dev/null; then
    in_house="$in_house $address"
  else
    in_house="$in_house $host/*/*"
  fi
done

# shellcheck disable=SC2086 # The lists are split into addresses on purpose.
block() {
  echo 'provider_installation {'
  # Where several sources have a version, the first wins.
  printf '%s\n' "$folders" | grep . | while IFS= read -r folder; do
    printf '  filesystem_mirror {\n    path = %s\n  }\n' "$(quoted "$folder")"
  done
  if [ -n "$mirrored" ]; then
    printf '  filesystem_mirror {\n    path = %s\n  }\n' "$(quoted "$mirror")"
  fi
  if [ -n "$network_mirror" ]; then
    printf '  network_mirror {\n    url = %s\n' "$(quoted "$network_mirror")"
    exclude $only_source
    echo '  }'
  fi
  if [ "$air_gapped" = false ]; then
    echo '  direct {'
    exclude $only_source $in_house
    echo '  }'
  fi
  echo '}'
}

umask 077
if ! touch "$config" 2>/dev/null; then
  config=$HOME/.dayfly.tfrc
  echo "TF_CLI_CONFIG_FILE=$config" >>"$TFC_AGENT_ENV"
fi
printf '%s\n# dayfly: begin\n%s\n# dayfly: end\n' "$settings" "$(block)" >"$config"
