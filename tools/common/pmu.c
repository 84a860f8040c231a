// SPDX-License-Identifier: MIT
/*
 * Reaching the module, and what on this machine stands in the way.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pmu.h"
#include "sysfs.h"

#define SECURE_BOOT	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define LOCKDOWN	"/sys/kernel/security/lockdown"
#define SIG_ENFORCE	"/sys/module/module/parameters/sig_enforce"
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"

/* Returns why this kernel would refuse an unsigned module, or NULL. */
static const char *signature_rule(void)
{
	char text[64];

	/* Four bytes of attributes come first. */
	if (sysfs_read(AT_FDCWD, SECURE_BOOT, text, sizeof(text)) == 5 && text[4])
		return "Secure Boot is on";
	if (!sysfs_text(AT_FDCWD, LOCKDOWN, text, sizeof(text)) && !strstr(text, "[none]"))
		return "the kernel is locked down, as by Secure Boot";
	if (!sysfs_text(AT_FDCWD, SIG_ENFORCE, text, sizeof(text)) && *text == 'Y')
		return "module.sig_enforce is on, as with Secure Boot";
	return NULL;
}

bool pmu_present(struct error *error)
{
	const char *rule;

	if (!access(PMU_DIR, F_OK))
		return true;

	rule = signature_rule();
	if (!rule)
		return fail(error, "the gpu_pmu module is not loaded: try \"modprobe gpu_pmu\"");
	return fail(error, "the gpu_pmu module is not loaded, and %s: %s, %s", rule,
		    "\"modprobe gpu_pmu\" is refused unless the module is signed",
		    "with a key enrolled by \"mokutil --import\"");
}

static void explain_permission(struct error *error, const char *what)
{
	const char *fix = "run as root or with CAP_PERFMON, or set it to 0 with sysctl";
	char level[16];

	sysfs_text(AT_FDCWD, PARANOID, level, sizeof(level));
	if (strtol(level, NULL, 10) > 2)
		fix = "run as root or with CAP_SYS_ADMIN, or set it to 0 with sysctl";
	else if (strtol(level, NULL, 10) <= 0 || !geteuid())
		fix = "if this is a container, it must allow perf_event_open() and CAP_PERFMON";

	set_error(error, "no permission to %s: kernel.perf_event_paranoid is %s here; %s", what,
		  *level ? level : "hidden", fix);
}

int pmu_explain(struct error *error, int err, const char *what)
{
	struct rlimit files;

	if (err == EACCES || err == EPERM)
		explain_permission(error, what);
	else if (err == EMFILE && !getrlimit(RLIMIT_NOFILE, &files))
		set_error(error, "cannot %s: all %llu file descriptors are in use, %s", what,
			  (unsigned long long)files.rlim_cur,
			  "and each counter takes one; raise \"ulimit -n\"");
	else if (err == ENFILE)
		set_error(error, "cannot %s: too many GPU events are open on this machine; %s",
			  what, "count fewer links or cores apart, or stop another program");
	else if (pmu_present(error))
		set_error(error, "cannot %s: %s", what, strerror(err));
	return -err;
}

int pmu_control(unsigned long request, const void *arg, const char *what, struct error *error)
{
	int fd = open(GPU_PMU_CONTROL_PATH, O_RDWR | O_CLOEXEC), result;

	if (fd < 0) {
		set_error(error, "cannot open " GPU_PMU_CONTROL_PATH ": %s", strerror(errno));
		return pmu_present(error) ? -EIO : -ENOENT;
	}

	result = ioctl(fd, request, arg);
	if (result < 0)
		result = -errno;
	close(fd);

	if (result == -EPERM)
		set_error(error, "no permission to %s: that needs root or CAP_PERFMON", what);
	else if (result < 0)
		set_error(error, "cannot %s: %s", what, strerror(-result));
	return result;
}
