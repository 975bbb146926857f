#include "Child.hpp"

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <mutex>

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "Text.hpp"

extern char **environ; // NOLINT(readability-redundant-declaration): not every unistd.h has it.

namespace poplar::core {
namespace {

enum class Order : std::uint32_t { Open, Stop };

std::array<int, 2> socketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()))
    fail<system_runtime_error>("cannot make a socket for the simulator: ", std::strerror(errno));
  return ends;
}

// Found when the library loads, since the path that it was loaded by may be relative.
const std::string &launcherPath() {
  static const std::string &path = *new std::string([] {
    Dl_info library{};
    char whole[PATH_MAX] = "";
    if (dladdr(reinterpret_cast<void *>(&throwChildIsGone), &library) && realpath(library.dli_fname, whole))
      return std::string(whole, std::strrchr(whole, '/')) + "/../libexec/ipusim-bridge";
    return std::string("ipusim-bridge");
  }());
  return path;
}

class Child {
public:
  // It is never destroyed, so that the destructors of global engines may still use it.
  static Child &instance() {
    static Child &child = *new Child;
    return child;
  }

  std::pair<int, unsigned> openChannel() {
    const std::lock_guard lock(mutex);
    if (!isAlive())
      start();
    const std::array<int, 2> ends = socketPair();
    order(Order::Open, ++channels, 0, ends[1]);
    close(ends[1]);
    return {ends[0], channels}; // If the order failed, its first use finds it closed.
  }

  void stopRun(unsigned channel, unsigned run) {
    const std::lock_guard lock(mutex);
    order(Order::Stop, channel, run, -1);
  }

  // The child saves profiles as it leaves, and they should be there when this process has gone.
  void finish(unsigned channel = UINT_MAX) {
    const std::lock_guard lock(mutex);
    if (control < 0 || parent != getpid() || channel < firstChannel)
      return;
    shutdown(control, SHUT_RDWR);
    while (waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
    }
    parent = 0;
  }

private:
  bool isAlive() const { return parent == getpid() && waitpid(process, nullptr, WNOHANG) == 0; }

  void start() {
    const std::array<int, 2> ends = socketPair();
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

    // In a group of its own, it is spared Ctrl-C, which is for the host program to handle or not.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    std::string program = launcherPath();
    char *arguments[] = {program.data(), nullptr};
    const int error = posix_spawn(&process, program.c_str(), &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (control >= 0)
      close(control);
    control = ends[0];
    firstChannel = channels + 1;
    parent = error ? 0 : getpid();
    if (error)
      fail<system_runtime_error>("cannot start ", program, ": ", std::strerror(error),
                                 ". Run `ipusim sdk` again, and keep libpoplar.so in that folder");
  }

  void order(Order what, unsigned channel, unsigned run, int descriptor) const {
    std::uint32_t words[] = {static_cast<std::uint32_t>(what), channel, run};
    iovec data{words, sizeof words};
    alignas(cmsghdr) char rights[CMSG_SPACE(sizeof descriptor)] = {};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    if (descriptor >= 0) {
      message.msg_control = rights;
      message.msg_controllen = sizeof rights;
      cmsghdr *header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(sizeof descriptor);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    while (control >= 0 && sendmsg(control, &message, MSG_NOSIGNAL) < 0 && errno == EINTR) {
    }
  }

  std::mutex mutex;
  pid_t parent = 0; // After a fork, the copy of this process starts a child of its own.
  pid_t process = 0;
  int control = -1;
  unsigned channels = 0;
  unsigned firstChannel = 0; // Those before it were an earlier child's.
};

// Made before any of the program's globals, and so destroyed after them.
const struct ChildGuard {
  ChildGuard() { launcherPath(); }
  ~ChildGuard() { Child::instance().finish(); }
} childGuard;

} // namespace

std::pair<int, unsigned> openChannelToChild() { return Child::instance().openChannel(); }

void tellChildToStopRun(unsigned channel, unsigned run) { Child::instance().stopRun(channel, run); }

void throwChildIsGone(unsigned channel) {
  Child::instance().finish(channel);
  throw unrecoverable_runtime_error("the simulator's process has gone: it was killed, perhaps for want of "
                                    "memory, or else it has printed why it could not start");
}

} // namespace poplar::core
