// SPDX-License-Identifier: MIT
/*
 * Reading a capture's file, which may come from anyone.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture_store.h"

#define MAX_WORDS	6
#define BLANKS		" \t"
#define DIGITS		"0123456789"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct word {
	char *text;	/* ends with a zero byte, and if it is quoted may hold others */
	size_t len;
	bool quoted;
};

struct line {
	size_t nr;
	struct word words[MAX_WORDS];
};

/* Returns the byte that two hexadecimal digits stand for, or -1. */
static int hex_byte(const char *text)
{
	char digits[3] = {};

	memcpy(digits, text, strnlen(text, 2));
	return strspn(digits, DIGITS "abcdefABCDEF") == 2 ? (int)strtoul(digits, NULL, 16) : -1;
}

/* Decodes in place the quoted word at *@rest, and moves *@rest past it. */
static bool unquote(char **rest, struct word *word, struct error *error)
{
	char *in = *rest + 1, *out = word->text;

	for (; *in != '"'; in++) {
		bool escaped = *in == '\\';

		if (!*in)
			return fail(error, "a quote is not closed");

		in += escaped;
		if (!escaped || *in == '"' || *in == '\\') {
			*out++ = *in;
		} else if (*in == 'n' || *in == '0') {
			*out++ = *in == 'n' ? '\n' : '\0';
		} else if (*in == 'x' && hex_byte(in + 1) >= 0) {
			*out++ = (char)hex_byte(in + 1);
			in += 2;
		} else {
			return fail(error, "a backslash needs n, 0, \", \\ or xNN after it");
		}
	}
	word->len = out - word->text;
	*rest = in + 1;
	return !**rest || strchr(BLANKS, **rest) || fail(error, "a space must follow a quote");
}

static bool split(char *text, struct line *line, struct error *error)
{
	line->nr = 0;
	while (*(text += strspn(text, BLANKS))) {
		struct word *word = &line->words[line->nr];

		if (line->nr++ == MAX_WORDS)
			return fail(error, "it has too many words");

		*word = (struct word) { text, strcspn(text, BLANKS), *text == '"' };
		if (!word->quoted)
			text += word->len;
		else if (!unquote(&text, word, error))
			return false;
		text += !!*text;
		word->text[word->len] = '\0';
	}
	return true;
}

static bool is_name(const struct word *word, const char *what, size_t max, struct error *error)
{
	return (word->len <= max && strlen(word->text) == word->len) ||
	       fail(error, "the %s is not text of at most %zu bytes", what, max);
}

static bool is_bus_id(const struct word *word, struct error *error)
{
	return is_name(word, "bus id", GPU_PMU_ID_SIZE - 1, error);
}

/* strtod() would follow the program's locale. */
static bool parse_time(const char *text, uint64_t *us, struct error *error)
{
	size_t whole = strspn(text, DIGITS);
	const char *c = text + whole + (text[whole] == '.');
	uint64_t seconds = strtoull(text, NULL, 10);

	if (!whole || c[strspn(c, DIGITS)] || seconds > CAPTURE_MAX_SECONDS)
		return fail(error, "\"%.40s\" is not a time from 0 to %d seconds, such as 1.25",
			    text, CAPTURE_MAX_SECONDS);

	*us = seconds * 1000000;
	for (uint64_t unit = 100000; *c && unit; unit /= 10)
		*us += (*c++ - '0') * unit;
	return true;
}

static bool parse_place(const char *text, struct gpu_address *at)
{
	uint64_t card;

	at->dir = strcmp(text, "listed") != 0 ? 0 : -1;
	at->card = -1;
	if (at->dir < 0 || !strcmp(text, "pci"))
		return true;
	if (strncmp(text, "card", strlen("card")) != 0 ||
	    !parse_number(text + strlen("card"), INT_MAX, &card))
		return false;
	at->card = (int)card;
	return true;
}

static struct question *ask(struct capture *capture, const char *bus_id, const char *key,
			    struct error *error)
{
	struct question *question = capture_question(capture, bus_id, key);

	if (!question && capture->nr_questions == CAPTURE_MAX_QUESTIONS)
		set_error(error, "a capture has at most %d questions", CAPTURE_MAX_QUESTIONS);
	else if (!question)
		set_error(error, "out of memory");
	else if (question->end->ended)
		set_error(error, "it comes after its GPU's \"end\" line");
	else
		return question;
	return NULL;
}

static bool take_gpu(struct capture *capture, const struct line *line, struct error *error)
{
	const struct word *words = line->words;
	struct gpu_address at = {};
	uint64_t vendor, device;

	if (line->nr != 6 || !words[1].len || !parse_number(words[3].text, UINT_MAX, &vendor) ||
	    !parse_number(words[4].text, UINT_MAX, &device) || !parse_place(words[5].text, &at))
		return fail(error, "expected: gpu BUS_ID DRIVER VENDOR DEVICE cardN|pci|listed");
	if (!is_bus_id(&words[1], error) ||
	    !is_name(&words[2], "driver", sizeof(at.driver) - 1, error) ||
	    !ask(capture, words[1].text, CAPTURE_END_KEY, error))
		return false;
	if (capture->nr_gpus == (size_t)MAX_GPUS)
		return fail(error, "a capture has at most %d GPUs", MAX_GPUS);

	memcpy(at.bus_id, words[1].text, words[1].len);
	memcpy(at.driver, words[2].text, words[2].len);
	make_printable(at.bus_id);
	make_printable(at.driver);
	at.vendor = vendor;
	at.device = device;
	capture->gpus[capture->nr_gpus++] = at;
	return true;
}

static bool take_end(struct capture *capture, const struct line *line, struct error *error)
{
	struct question *end;
	uint64_t us, lag_us = 0;

	if (line->nr != 3 && line->nr != 4)
		return fail(error, "expected: end TIME BUS_ID [LAG]");
	if (!parse_time(line->words[1].text, &us, error) || !is_bus_id(&line->words[2], error) ||
	    (line->nr == 4 && !parse_time(line->words[3].text, &lag_us, error)))
		return false;

	end = ask(capture, line->words[2].text, CAPTURE_END_KEY, error);
	if (!end)
		return false;
	if (us < end->end_us)
		return fail(error, "the end is earlier than an answer");
	end->end_us = us;
	end->lag_us = lag_us;
	end->ended = true;
	return true;
}

static bool decode_bytes(struct word *word, struct error *error)
{
	for (size_t i = 0; !word->quoted && i < word->len; i += 2) {
		int byte = hex_byte(word->text + i);

		if (byte < 0)
			return fail(error, "the answer is neither quoted nor pairs of hex digits");
		word->text[i / 2] = (char)byte;
	}
	if (!word->quoted)
		word->len /= 2;
	return word->len <= CAPTURE_MAX_ANSWER ||
	       fail(error, "an answer has at most %d bytes", CAPTURE_MAX_ANSWER);
}

static bool parse_result(const char *text, struct answer *answer, struct error *error)
{
	bool negative = *text == '-';
	uint64_t size = answer->len;

	if (strcmp(text, "ok") != 0 && !parse_number(text + negative, INT_MAX, &size))
		return fail(error, "the result \"%.40s\" is neither \"ok\" nor a number", text);
	answer->result = negative ? -(ssize_t)size : (ssize_t)size;
	return true;
}

static bool take_answer(struct capture *capture, struct line *line, struct error *error)
{
	struct word *words = line->words, none = {}, *bytes = line->nr == 5 ? &words[4] : &none;
	struct question *question;
	struct answer head = {};

	if (line->nr < 4 || line->nr > 5 || !words[2].len)
		return fail(error, "expected: TIME BUS_ID KEY RESULT [ANSWER]");
	if (!parse_time(words[0].text, &head.time_us, error) || !is_bus_id(&words[1], error) ||
	    !is_name(&words[2], "key", CAPTURE_MAX_KEY, error) || !decode_bytes(bytes, error))
		return false;
	head.len = bytes->len;
	if (!parse_result(words[3].text, &head, error))
		return false;

	question = ask(capture, words[1].text, words[2].text, error);
	if (!question)
		return false;
	if (question->nr_answers &&
	    head.time_us < question->answers[question->nr_answers - 1]->time_us)
		return fail(error, "its time is before that of the last answer with its key");
	question->end->end_us = MAX(question->end->end_us, head.time_us);
	return capture_add_answer(capture, question, &head, bytes->text) ||
	       fail(error, "out of memory");
}

static bool take_head(char *text, struct error *error)
{
	struct line line;
	uint64_t version;

	if (!split(text, &line, error) || line.nr != 3 ||
	    strcmp(line.words[0].text, "gpupmu") != 0 ||
	    strcmp(line.words[1].text, "capture") != 0 ||
	    !parse_number(line.words[2].text, INT_MAX, &version))
		return fail(error, "not a capture, which starts with \"" CAPTURE_MAGIC " %d\"",
			    CAPTURE_VERSION);
	return version == CAPTURE_VERSION ||
	       fail(error, "the capture has version %d, and this gpupmu reads only version %d",
		    (int)version, CAPTURE_VERSION);
}

static bool take_line(struct capture *capture, char *text, struct error *error)
{
	struct line line;

	if (!split(text, &line, error))
		return false;
	if (line.nr && !strcmp(line.words[0].text, "gpu"))
		return take_gpu(capture, &line, error);
	if (line.nr && !strcmp(line.words[0].text, "end"))
		return take_end(capture, &line, error);
	return take_answer(capture, &line, error);
}

/* On failure, *@number is the line at fault. */
static bool parse(struct capture *capture, char *text, size_t size, size_t *number,
		  struct error *error)
{
	const char *limit = text + size;
	bool started = false;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);

	for (char *next; text < limit; text = next, *number += text < limit) {
		char *end = text + strcspn(text, "\r\n");

		if (!*end && end < limit)
			return fail(error, "it has a zero byte, and a capture is text in UTF-8");
		next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
		*end = '\0';
		text += strspn(text, BLANKS);
		if (!*text || *text == '#')
			continue;
		if (!(started ? take_line(capture, text, error) : take_head(text, error)))
			return false;
		started = true;
	}

	if (!started)
		return fail(error, "the file is empty");
	for (const struct question *question = capture->questions; question;
	     question = question->next)
		if (!question->end->ended)
			return fail(error, "the capture is cut short: \"%s\" has no \"end\" line",
				    question->bus_id);
	return true;
}

static char *read_all(FILE *file, size_t *size, struct error *error)
{
	struct stat st;
	char *text;

	if (fstat(fileno(file), &st) || !S_ISREG(st.st_mode)) {
		set_error(error, "it is not a regular file");
		return NULL;
	}
	if (st.st_size > (off_t)CAPTURE_MAX_MIB << 20) {
		set_error(error, "it is over %d MiB, the most for a capture", CAPTURE_MAX_MIB);
		return NULL;
	}

	text = calloc(1, st.st_size + 1);
	*size = text ? fread(text, 1, st.st_size, file) : 0;
	if (text && !ferror(file))
		return text;
	set_error(error, "%m");
	free(text);
	return NULL;
}

static char *load(const char *path, size_t *size, struct error *error)
{
	/* Opening a named pipe would otherwise wait for a writer. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *text;

	if (!file) {
		set_error(error, "%m");
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	text = read_all(file, size, error);
	fclose(file);
	return text;
}

struct capture *capture_open_replay(const char *path, struct error *error)
{
	struct capture *capture = gpupmu_poller_capture_new();
	struct error cause = { "out of memory" };
	size_t size, number = 1;
	char *text = NULL;

	if (capture)
		capture->path = strdup(path);
	if (capture && capture->path)
		text = load(path, &size, &cause);

	if (text && parse(capture, text, size, &number, &cause)) {
		free(text);
		capture->start_ns = monotonic_ns();
		return capture;
	}

	make_printable(cause.text);
	if (text)
		set_error(error, "cannot replay %s: line %zu: %s", path, number, cause.text);
	else
		set_error(error, "cannot replay %s: %s", path, cause.text);
	free(text);
	capture_close(capture);
	return NULL;
}
