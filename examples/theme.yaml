# A theme of your own: fleettui --theme examples/theme.yaml
#
# The roles are text, muted, accent, border, heading, key, good, busy, warning,
# danger, marked, selected and badge. Those left out keep the base theme's style.
#
# A style is a colour, "on" and a background colour, and any of bold, faint,
# underline and reverse. A colour is #rrggbb in quotes, a number from 0 to 255,
# default, or one of the eight terminal names with an optional bright-.
base: dark
styles:
  accent: "bold #ff9e64"
  danger: bold underline bright-red
  selected: on 237
