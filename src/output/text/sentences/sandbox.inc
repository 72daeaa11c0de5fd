{"sandbox-whole",
 "Namespaces and overlays keep a command's writes, processes and network apart from yours."},
{"sandbox-without-namespaces",
 "Namespaces are denied here ({cause}), so seccomp{landlock:? and Landlock keep| alone keeps} a "
 "command from your files, processes and network. It opens each file a little more slowly, and "
 "shares this machine's ports."},
{"sandbox-without-overlay",
 "The working, home or temporary folder cannot be overlaid, so seccomp redirects a command's "
 "writes, and it opens each file a little more slowly. If {scratch} is not on a local disk, set "
 "TMPDIR to a folder that is."},
{"sandbox-without-seccomp",
 "Namespaces keep a command apart, but seccomp cannot assist them here ({cause}). It may fail to "
 "rename a folder, or to change a file that is a mount or another group's."},
{"sandbox-off", "The command ran with --unprotected, so what it wrote or deleted was real."},
{"sandbox-impossible",
 "nothing here can keep a command from changing your files: neither namespaces ({namespaces}) nor "
 "seccomp ({seccomp}). Use Linux 5.9 or later, or allow user namespaces; in Docker, that is "
 "`--security-opt seccomp=unconfined`.{traced:? Or add --unprotected, if the command may write "
 "over its checkpoints and be killed in mid-save.|}"},
{"sandbox-not-started",
 "cannot set up the sandbox that protects your files ({cause}), so the command was not run. "
 "`advisor doctor` says what this machine allows."},
{"sandbox-too-slow",
 "the sandbox that protects your files was not ready after {limit_s} s, so the command was not "
 "run. Check for a mount that hangs: `df` would hang on it too."},
{"sandbox-step-failed", "{call}{path:? of {path}|}: {cause}"},
{"sandbox-trial-lost", "a trial of it was killed or did not end"},
{"sandbox-no-scratch",
 "there is no folder to take the command's writes. Set TMPDIR to a short path that you may write "
 "to."},
{"sandbox-bad-host",
 "'{host}' is no host. Write it like data.example.com, data.example.com:9000 or *.example.com."},
{"sandbox-disk-full",
 "The command was stopped, since its throw-away writes had nearly filled {ram:?the memory behind "
 "|}{folder}. Set TMPDIR to a folder on a local disk with more room."},
{"sandbox-refused-hosts",
 "A rehearsal sends nothing out, so the command was kept from {hosts:and}. If it must read from "
 "there, add --reach {first}."},
{"sandbox-refused-addresses",
 "The command called {addresses:and} without its proxy, and was refused. A host given to --reach "
 "serves only clients that follow http_proxy and https_proxy."},
{"sandbox-refused-weights",
 "A rehearsal downloads no weights, so the command was refused {files:and}. If it needs the file "
 "itself, download that first."},
{"sandbox-refused-uploads",
 "A rehearsal changes nothing on the hub, so {requests:and} did not go there. If the command "
 "needs an answer, turn off its pushing to the hub."},
{"sandbox-hub-unreachable",
 "The hub could not be reached for the command: {cause:sentence} If all that it needs is in the "
 "cache, set HF_HUB_OFFLINE=1."},
{"sandbox-bad-redirect", "it redirects to {url}, which is unsafe or one redirect too many"},
{"sandbox-refused-sockets",
 "The command was kept from {sockets:and}, through which another program would have acted for it."},
{"sandbox-dead-mounts", "The command did not see {folders:and}, whose server does not answer."},
{"sandbox-read-only", "The command could only read {folders:and}, which cannot be overlaid."},
