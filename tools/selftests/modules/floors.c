// SPDX-License-Identifier: GPL-2.0-only
/*
 * For "make bench": what moving 256-byte reports costs at the least, and what it
 * costs the way that i915 does it. Reading N bytes of either file in debugfs
 * moves that many bytes of reports.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define REPORT_SIZE	256
#define BUFFER_SIZE	SZ_1M

static struct dentry *dir;
static u8 *buffers;

/* A variable, as it is in i915, which makes each copy check its bounds. */
static size_t report_size = REPORT_SIZE;

/* Within the kernel, in one piece. */
static ssize_t read_memcpy(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	if (size > BUFFER_SIZE)
		return -EINVAL;

	memcpy(buffers + BUFFER_SIZE, buffers, size);
	return size;
}

/* To the reader, with a copy for each report and another for its 8-byte header. */
static ssize_t read_copies(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	const u64 header = 1;
	size_t at, len = READ_ONCE(report_size);

	if (size > BUFFER_SIZE)
		return -EINVAL;

	for (at = 0; at + sizeof(header) + len <= size; at += sizeof(header) + len)
		if (copy_to_user(buf + at, &header, sizeof(header)) ||
		    copy_to_user(buf + at + sizeof(header), buffers + at, len))
			return -EFAULT;
	return at;
}

static const struct file_operations memcpy_fops = { .owner = THIS_MODULE, .read = read_memcpy };
static const struct file_operations copies_fops = { .owner = THIS_MODULE, .read = read_copies };

static int __init floors_init(void)
{
	buffers = vzalloc(2 * BUFFER_SIZE);
	if (!buffers)
		return -ENOMEM;

	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("memcpy", 0400, dir, NULL, &memcpy_fops);
	debugfs_create_file("copies", 0400, dir, NULL, &copies_fops);
	return 0;
}
module_init(floors_init);

static void __exit floors_exit(void)
{
	debugfs_remove(dir);
	vfree(buffers);
}
module_exit(floors_exit);

MODULE_DESCRIPTION("Reference costs for the gpu_pmu benchmarks");
MODULE_LICENSE("GPL");
