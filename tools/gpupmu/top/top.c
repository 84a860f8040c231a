// SPDX-License-Identifier: MIT
/*
 * gpupmu top: its options, keys and clock.
 */
#include <curses.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli.h"
#include "draw.h"
#include "screen.h"
#include "watch.h"

#define MIN_INTERVAL_MS		100
#define MAX_INTERVAL_MS		60000
/* How often fed counts are looked at, which is how closely their steps are timed. */
#define STEP_MS			20

static atomic_int ended_by;

static void usage(void)
{
	puts("Usage: gpupmu top [OPTION]...\n"
	     "Show each GPU's load, power and traffic as they change, and mark slow links.\n\n"
	     "  -I, --interval MS  time between frames, 100 to 60000 (1000)\n"
	     "  -g, --gpu LIST     only these GPUs, each by number, bus id or UUID\n\n"
	     "Keys: q quits, g shows the next graph, r switches the links between sent and\n"
	     "received, and the arrows, PgUp, PgDn, Home and End scroll.");
}

static void on_signal(int number)
{
	ended_by = number;
}

/* They are blocked but while waiting, so that none is missed. Gives the mask for that. */
static void catch_signals(sigset_t *waiting)
{
	static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++) {
		sigaddset(&blocked, ending[i]);
		signal(ending[i], on_signal);
	}
	sigprocmask(SIG_BLOCK, &blocked, waiting);
}

/* Returns false to quit. */
static bool take_key(struct view *view, int key)
{
	switch (key) {
	case 'q':
	case 'Q':
		return false;
	case 'g':
		view->graph++;
		break;
	case 'r':
		view->received = !view->received;
		break;
	case KEY_UP:
	case 'k':
		view->scroll--;
		break;
	case KEY_DOWN:
	case 'j':
		view->scroll++;
		break;
	case KEY_PPAGE:
		view->scroll -= body_height();
		break;
	case KEY_NPAGE:
	case ' ':
		view->scroll += body_height();
		break;
	case KEY_HOME:
		view->scroll = 0;
		break;
	case KEY_END:
		view->scroll = INT_MAX / 2;
		break;
	case 'L' & 0x1f:
		clearok(curscr, true);
		break;
	}
	return true;
}

static bool run(struct watch *watch, struct view *view, const sigset_t *waiting,
		struct error *error)
{
	const uint64_t interval_ns = view->interval_ms * NS_PER_MS;
	uint64_t due = monotonic_ns() + interval_ns;

	draw(watch_model(watch), view);
	while (!ended_by) {
		uint64_t limit = watch_steps(watch) ? STEP_MS * NS_PER_MS : interval_ns;
		uint64_t now = monotonic_ns(), ns = now < due ? MIN(due - now, limit) : 0;
		struct timespec wait = { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
		struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
		bool changed = ppoll(&input, 1, &wait, waiting);

		if (input.revents & (POLLHUP | POLLERR | POLLNVAL))
			return ended_by || fail(error, "the terminal is gone");
		/* A new size comes as a key too. */
		for (int key; changed && (key = getch()) != ERR;)
			if (!take_key(view, key))
				return true;

		if (monotonic_ns() >= due) {
			if (!watch_frame(watch, error))
				return false;
			/* A late frame is not followed by a short one. */
			due = MAX(due + interval_ns, monotonic_ns() + interval_ns / 2);
			changed = true;
		}
		if (changed)
			draw(watch_model(watch), view);
	}
	return true;
}

static bool show(struct gpupmu *ctx, uint64_t gpus, struct view *view, struct error *error)
{
	struct watch *watch;
	struct rlimit files;
	sigset_t waiting;
	bool ok;

	if (!screen_check(error))
		return false;

	/* Each link takes a file. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	watch = watch_new(ctx, gpus, error);
	if (!watch)
		return false;

	catch_signals(&waiting);
	ok = screen_open(error);
	if (ok) {
		ok = run(watch, view, &waiting, error);
		screen_close();
	}
	watch_free(watch);
	sigprocmask(SIG_SETMASK, &waiting, NULL);
	return ok;
}

static int parse_and_show(struct gpupmu *ctx, int argc, char **argv)
{
	static const struct option known[] = {
		{ "interval", required_argument, NULL, 'I' },
		{ "gpu", required_argument, NULL, 'g' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	uint64_t gpus = 0, interval = 1000;
	struct view view = {};
	struct error error;
	int option;

	while ((option = getopt_long(argc, argv, ":I:g:h", known, NULL)) != -1) {
		switch (option) {
		case 'I':
			if (parse_number(optarg, MAX_INTERVAL_MS, &interval) &&
			    interval >= MIN_INTERVAL_MS)
				break;
			say("--interval takes milliseconds from %d to %d, not \"%s\"",
			    MIN_INTERVAL_MS, MAX_INTERVAL_MS, optarg);
			return EXIT_USAGE;
		case 'g':
			if (!parse_gpus(ctx, optarg, &gpus))
				return EXIT_FAILURE;
			break;
		case 'h':
			usage();
			return EXIT_SUCCESS;
		default:
			return bad_option(option, argv);
		}
	}
	if (optind != argc) {
		say("top takes no argument such as \"%s\"; name a GPU with --gpu", argv[optind]);
		return EXIT_USAGE;
	}

	view.interval_ms = interval;
	if (gpupmu_scan(ctx) < 0)
		set_error(&error, "%s", gpupmu_error(ctx));
	else if (show(ctx, gpus, &view, &error))
		return EXIT_SUCCESS;
	say("%s", error.text);
	return EXIT_FAILURE;
}

int cmd_top(int argc, char **argv)
{
	struct gpupmu *ctx = gpupmu_new();
	int status;

	if (!ctx) {
		say("out of memory");
		return EXIT_FAILURE;
	}
	status = parse_and_show(ctx, argc, argv);
	gpupmu_free(ctx);

	if (ended_by) {
		signal(ended_by, SIG_DFL);
		raise(ended_by);
	}
	return status;
}
