#include "input_file.hpp"

#include "advisor/dataset/bucket.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace advisor {

InputFile::InputFile(const SampleRef& source)
    : source_(source), size_(source.held.empty() ? source.bytes : source.held.size()) {
  if (!source.held.empty() || source.bucket != nullptr) {
    return;
  }
  // Opening a named pipe would otherwise wait for a writer.
  file_ = Descriptor(::open(source.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file_.is_open() || ::fstat(file_.get(), &status) != 0) {
    throw BadSample("unreadable: " + last_system_error());
  }
  if (!S_ISREG(status.st_mode)) {
    throw BadSample(Finding{"not-a-regular-file"});
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void InputFile::read(std::uint64_t offset, std::uint64_t count, Bytes& bytes) const {
  count = std::min(count, size_ - std::min(offset, size_));
  if (count > max_sample_bytes) {
    throw BadSample(Finding{"image-file-too-large"});
  }
  if (!source_.held.empty()) {
    const ByteView part = ByteView(source_.held).subspan(std::min(offset, size_), count);
    bytes.assign(part.begin(), part.end());
    return;
  }
  if (source_.bucket != nullptr) {
    source_.bucket->read(source_.path, offset, count, bytes);
    return;
  }
  bytes.resize(count);
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        ::pread(file_.get(), &bytes[done], count - done, static_cast<off_t>(offset + done));
    if (got < 0) {
      throw BadSample("unreadable: " + last_system_error());
    }
    if (got == 0) {
      bytes.resize(done);
      return;
    }
    done += static_cast<std::size_t>(got);
  }
}

} // namespace advisor
