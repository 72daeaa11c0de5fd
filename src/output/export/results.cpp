#include "results.hpp"

#include "advisor/base/files.hpp"
#include "advisor/base/text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

namespace advisor {
namespace {

// `copy FROM TO` takes the files' names on its input, and `show ENDING` prints every node's file.
constexpr std::string_view folder_functions = R"(put() { mkdir -p "${1%/*}" && cat >"$1"; }
show() { cat "$ADVISOR_RESULTS"/node-*."$1" 2>/dev/null; }
copy() { mkdir -p "$2" && to=$(cd "$2" && pwd) && (cd "$1" && xargs -rd '\n' cp --parents -t "$to"); }
)";
constexpr std::string_view bucket_functions =
    R"(put() { cat >"$state/put" && rclone copyto --ignore-times "$state/put" "$1"; }
show() { rclone cat "$ADVISOR_RESULTS" --include "/node-*.$1"; }
copy() { rclone copy --transfers 16 --copy-links --ignore-times --files-from-raw - "$1" "$2"; }
)";

// Only the files in a node's list are whole: it is written after they are copied.
constexpr std::string_view restoring = R"(show files >"$state/earlier"
for from in $(cut -f1 "$state/earlier" | sort -u); do
  sed -n "s/^$from\t//p" "$state/earlier" | copy "$ADVISOR_RESULTS/$from" . || exit
done
sed -n "s/^$node\t//p" "$state/earlier" >"$state/kept"
)";

// The first write shows that the place can be written, before any training is paid for. A file is
// new if its line of the listing is, which a renamed folder or an old date cannot hide. The clock
// is coarse, so the work starts a second later. A home folder's caches and logins are never copied.
constexpr std::string_view marking = R"x(files() {
  find . -xdev \( -name .cache -o -name .config -o -name .local -o -name .aws -o -name .ssh -o -name .netrc -o -path ".$state" \) -prune -o -xtype f ! -lname '/*' "$@"
}
list() { files -printf '%i %C@ %s %P\n' | LC_ALL=C sort; }
keep() {
  list >"$state/now" && LC_ALL=C comm -13 "$state/seen" "$state/now" | cut -d' ' -f4- >"$state/new"
  copy . "$copies" <"$state/new" && cat "$state/new" >>"$state/kept" && mv "$state/now" "$state/seen"
}
echo running | put "$copies.status" && list >"$state/seen" && sleep 1 || exit
)x";

// A round waits while weights are being written, so that no list has half of a checkpoint.
constexpr std::string_view copying_meanwhile = R"(every=${ADVISOR_COPY_EVERY_S:-60}
still_there() {
  sort -u "$state/kept" | while IFS= read -r file; do [ ! -f "$file" ] || printf '%s\n' "$file"; done
}
weights='\.(pt|pth|bin|ckpt|safetensors|distcp|pkl|tar|h5|npz|tmp)$'
while [ ! -e "$state/done" ] && sleep 1; do
  tick=$((${tick:-0} + 1))
  [ $tick -ge "$every" ] && touch -d "$((every / 2)) seconds ago" "$state/quiet" || continue
  files -cnewer "$state/quiet" -print | grep -qE "$weights" && continue
  tick=0 && keep || continue
  files -cnewer "$state/quiet" -printf '%P\n' | grep -E "$weights" | grep -qxFf "$state/new" && continue
  still_there | sed "s/^/$node\t/" | put "$copies.files"
done &
copier=$!
)";

constexpr std::string_view last_copy = R"(for try in $(seq 30); do
  keep && break
  [ "$try" = 30 ] && status=1 || sleep 60
done
echo "exit $status" | put "$copies.status"
)";

} // namespace

std::string keeping_results(const Deployment& job, const Keeping& keeping, std::string_view rank,
                            const std::string& script) {
  if (!keeping.place.is_somewhere()) {
    return script;
  }
  const bool is_bucket = keeping.place.kind == Place::Kind::bucket;
  const bool on_spot = job.is_spot();
  return fmt::format(
      "export ADVISOR_RESULTS={place}{run}\n"
      "node=node-{rank} state=$(mktemp -d)\ncopies=$ADVISOR_RESULTS/$node\n"
      "{functions}{restoring}{marking}{meanwhile}(\n{script}\n)\nstatus=$?\n{stop}{last}{ending}"
      "exit $status\n",
      fmt::arg("place", as_word(keeping.place)),
      fmt::arg("run", keeping.run.empty() ? "" : fmt::format("/{}/{}", job.name(), keeping.run)),
      fmt::arg("rank", rank),
      fmt::arg("functions", is_bucket ? bucket_functions : folder_functions),
      fmt::arg("restoring", on_spot ? restoring : ""), fmt::arg("marking", marking),
      fmt::arg("meanwhile", on_spot ? copying_meanwhile : ""), fmt::arg("script", script),
      fmt::arg("stop", on_spot ? "touch \"$state/done\" && wait $copier\n" : ""),
      fmt::arg("last", last_copy), fmt::arg("ending", keeping.ending));
}

std::string own_bucket_name(const Candidate& row) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format(
      "advisor-results-{:016x}",
      digest_of(fmt::format("{} {} {} {} {}", read_small_file("/etc/machine-id").value_or(""),
                            host.data(), ::getuid(), row.cloud, row.region)));
}

} // namespace advisor
