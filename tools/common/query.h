/* SPDX-License-Identifier: MIT */
/*
 * How a program's queries reach the "gpupmu stat -M KernelScale" that runs it.
 * The two may be of different releases, so this only grows.
 *
 * The variable names a SOCK_SEQPACKET socket in the abstract namespace. A query
 * connects and sends QUERY_BEGIN, and later QUERY_END. After each it waits for
 * QUERY_DONE, which says that stat has started or stopped. stat counts while any
 * query is open, and a connection that closes has ended its query.
 */
#ifndef GPUPMU_QUERY_H
#define GPUPMU_QUERY_H

#define QUERY_VARIABLE	"GPUPMU_QUERY_SOCKET"

#define QUERY_BEGIN	'b'
#define QUERY_END	'e'
#define QUERY_DONE	'k'

#endif
