"""Makes chat.png from a run of the demo in tmux, at the approval of its change.

Needs tmux, DejaVu Sans Mono and `pip install rich pillow`, with echolot on the PATH.
"""

import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

COLUMNS, WIDTH, HEIGHT, MARGIN = 100, 15, 30, 36
COLOURS = ["1b1e28", "f07178", "9ece6a", "e0af68", "7aa2f7", "bb9af7", "5fd0e0", "d8dee9"]
PALETTE = [tuple(bytes.fromhex(colour)) for colour in COLOURS]
DARK = TerminalTheme(PALETTE[0], PALETTE[7], PALETTE)


def font(style: Style, letter: str) -> ImageFont.FreeTypeFont:
    is_bold = style.bold and letter.isascii()
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' if is_bold else ''}.ttf", 25)


def picture(screen: str, columns: int, theme: TerminalTheme) -> Image.Image:
    lines, console = Text.from_ansi(screen.strip("\n")).split(allow_blank=True), Console()
    size = (columns * WIDTH + 2 * MARGIN, len(lines) * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, theme.background_color)
    draw = ImageDraw.Draw(image)
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * HEIGHT
        for at, letter in enumerate(line.plain):
            style, width = line.get_style_at_offset(console, at), cell_len(letter) * WIDTH
            ink = style.color.get_truecolor(theme) if style.color else theme.foreground_color
            if style.dim:
                ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, theme.background_color))
            if style.reverse:
                draw.rectangle((x, y, x + width, y + HEIGHT), ink)
                ink = theme.background_color
            draw.text((x, y), letter, ink, font(style, letter))
            x += width
    return image


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*words: str) -> str:
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *words]
            return subprocess.check_output(command, text=True)

        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "70", "echolot demo --replay")
        for subject, key in [("/sessions", "y"), ("/orders", "y"), ("body.json", None)]:
            while subject not in (screen := tmux("capture-pane", "-p")) or "y  allow" not in screen:
                time.sleep(0.2)
            if key:
                tmux("send-keys", key, "Enter")
        screen = tmux("capture-pane", "-p", "-e")
        tmux("kill-server")
    image = picture(screen, COLUMNS, DARK).quantize(64, Image.Quantize.FASTOCTREE)
    image.save(Path(__file__).with_name("chat.png"), optimize=True)


if __name__ == "__main__":
    main()
