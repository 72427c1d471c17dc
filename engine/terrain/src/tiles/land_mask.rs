//! Land and water by the unit square, whatever the size of a tile.

use farwater_core::math::Fixed;

use crate::{TerrainView, Tile};

impl TerrainView<'_> {
    /// Bit x of `rows[y]` says whether the middle of the unit square `first` + (x, y) is on land.
    /// `width` is from 1 to 64. Where the edits cannot be read, all is land.
    pub fn land_mask(&self, first: [i128; 2], width: usize, rows: &mut [u64]) {
        let edge = self.map.tile_size().to_bits();
        let tile_of = |axis: usize, by: usize| {
            let corner = (first[axis] + by as i128).saturating_mul(Fixed::ONE.to_bits());
            corner.saturating_add(Fixed::HALF.to_bits()).div_euclid(edge)
        };
        let columns = Vec::from_iter((0..width).map(|x| tile_of(0, x)));
        if edge >= Fixed::ONE.to_bits() {
            let lines = Vec::from_iter((0..rows.len()).map(|y| tile_of(1, y)));
            self.dry_tiles(&columns, &lines, rows);
        } else {
            // Tiles finer than a square would mostly be generated for nothing.
            for (y, row) in rows.iter_mut().enumerate() {
                *row = columns.iter().enumerate().fold(0, |row, (x, column)| {
                    let mut one = [0];
                    self.dry_tiles(&[*column], &[tile_of(1, y)], &mut one);
                    row | one[0] << x
                });
            }
        }
    }

    /// Fills `rows` with a land bit for each of `columns` in each of `lines`. Both are tile numbers that
    /// ascend without gaps.
    fn dry_tiles(&self, columns: &[i128], lines: &[i128], rows: &mut [u64]) {
        let ([west, ..], [south, ..]) = (columns, lines) else { return };
        let size = [columns, lines].map(|all| (all[all.len() - 1] - all[0]) as usize + 1);
        let mut kinds = self.map.kinds([*west, *south], size);
        let Ok(edits) = self.edits_within([*west, *south], size) else {
            return rows.fill(u64::MAX >> (64 - columns.len()));
        };
        for ([x, y], kind, _) in edits {
            if (0..size[0] as i128).contains(&x) && (0..size[1] as i128).contains(&y) {
                kinds[y as usize * size[0] + x as usize] = kind;
            }
        }
        for (row, line) in rows.iter_mut().zip(lines) {
            let kinds = &kinds[(line - south) as usize * size[0]..];
            let is_dry = |column: &i128| kinds[(column - west) as usize] != Tile::Water;
            *row = columns.iter().rev().fold(0, |row, at| row << 1 | u64::from(is_dry(at)));
        }
    }
}
