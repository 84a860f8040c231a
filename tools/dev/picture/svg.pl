#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-only
#
# Turns the output of "tmux capture-pane -p -e" into SVG. Each word is placed at its
# column and each bar is a rectangle, so the picture holds with any monospace font.

use strict;
use warnings;

my ($cell, $row, $margin, $paper, $ink) = (8, 18, 12, '#14171c', '#d8dee9');
my %colors = (31 => '#ff6b6b', 32 => '#8fd18f', 33 => '#e8c872', 36 => '#62c4dc');
my ($y, $right, $body, $color, %on) = ($margin, 0, '', $ink);

sub set_mode
{
	for (split /;/, shift || '0') {
		%on = () if $_ == 0;
		$on{$_} = 1 if $_ == 1 || $_ == 2 || $_ == 7;
		$color = $colors{$_} // $ink if $_ == 0 || ($_ >= 30 && $_ <= 39);
	}
}

sub draw
{
	my ($x, $text) = @_;
	my $fill = $on{7} ? $paper : $on{2} ? '#8790a0' : $color;
	my $bold = $on{1} ? ' font-weight="bold"' : '';

	$body .= sprintf qq(<path d="M%d %dh%dv%dH%dz" fill="%s"/>\n), $x, $y,
		$cell * length $text, $row, $x, $color if $on{7};

	while ($text =~ /([\x{2581}-\x{2588}]+)|([!-~]+)/g) {
		my ($bars, $word, $left) = ($1, $2, $x + $cell * $-[0]);

		if (defined $bars) {
			my $path = join '', map {
				sprintf 'V%dh%d', $y + $row - 2 * (ord() - 0x2580), $cell
			} split //, $bars;
			$body .= sprintf qq(<path d="M%d %d%sV%dz" fill="%s"/>\n), $left,
				$y + $row, $path, $y + $row, $fill;
			next;
		}

		my $width = $cell * length $word;
		$word =~ s/([&<>])/'&#' . ord($1) . ';'/ge;
		$body .= sprintf qq(<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>\n),
			$left, $y + $row - 4, $width, $fill, $bold, $word;
	}
}

binmode STDIN, ':utf8';
while (my $line = <STDIN>) {
	my $x = $margin;

	while ($line =~ /\e\[([\d;]*)m|([^\e\n]+)/g) {
		my ($mode, $text) = ($1, $2);

		defined $text or set_mode($mode), next;
		draw($x, $text);
		$x += $cell * length $text;
	}
	$right = $x if $x > $right;
	$y += $row;
}

printf <<'END', $right + $margin, $y + $margin, $paper, $body;
<!-- SPDX-License-Identifier: GPL-2.0-only -->
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-size="13.3"
     font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">
<title>gpupmu top on simulated GPUs</title>
<rect width="100%%" height="100%%" rx="6" fill="%s"/>
%s</svg>
END
