//! Columns, against the same values written one by one.

use std::collections::{BTreeMap, HashMap};

use proptest::collection::vec;
use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::any_value;
use crate::format::Value;
use crate::format::binary::{Reader, Writer, to_bytes};
use crate::format::columns::bits::{self, Packed};
use crate::format::columns::{Block, ColumnWriter, MAX_ROWS};
use crate::math::tests::any_bits;
use crate::math::{Angle, Fixed, Period, Position, Rotation, Velocity};
use crate::sim::Id;

fn values_in(column: &[u8]) -> Result<Vec<Value>, crate::Error> {
    let mut values = Vec::new();
    for block in Block::all_in(column) {
        let mut block = block?;
        while block.rows() > 0 {
            values.push(block.next_value()?);
        }
    }
    Ok(values)
}

fn column_of<T: Serialize>(rows: &[T]) -> Vec<u8> {
    let mut column = ColumnWriter::default();
    rows.iter().for_each(|row| column.push(row).unwrap());
    column.finish()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Duty {
    Idle,
    Follow(Id),
    Patrol(Position, Position),
    Mine { ore: String, tons: Option<u16> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Beam { reach: Fixed },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ship {
    duties: Vec<Duty>,
    speed: Velocity,
    turn: (Angle, Rotation),
    wide: u128,
    floats: (f32, f64),
    mark: char,
    is_docked: bool,
    hold: BTreeMap<Id, Fixed>,
    weapon: Tagged,
    reload: Period,
    grid: [u8; 20],
    nothing: (),
    any: Value,
}

fn any_fixed() -> impl Strategy<Value = Fixed> {
    any_bits().prop_map(|bits| Fixed::from_bits(bits).unwrap_or_default())
}

fn any_ship() -> impl Strategy<Value = Ship> {
    let position =
        || [any_fixed(), any_fixed(), any_fixed()].prop_map(|[x, y, z]| Position { x, y, z });
    let duty = prop_oneof![
        Just(Duty::Idle),
        any::<u128>().prop_map(|bits| Duty::Follow(Id::from_bits(bits))),
        (position(), position()).prop_map(|(a, b)| Duty::Patrol(a, b)),
        (".{0,3}", any::<Option<u16>>()).prop_map(|(ore, tons)| Duty::Mine { ore, tons }),
    ];
    let numbers = any::<(i32, u64, u128, i16, char, bool, [u8; 20])>();
    (vec(duty, 0..4), any_fixed(), numbers).prop_map(|(duties, fixed, numbers)| {
        let (speed, angle, wide, float, mark, is_docked, grid) = numbers;
        let angle = Angle::from_bits(angle);
        Ship {
            duties,
            speed: Velocity::new(speed, 0, 1),
            turn: (
                angle,
                Rotation::from_axis_angle(crate::math::Vector::new(1, 2, 3), angle).unwrap(),
            ),
            wide,
            floats: (f32::from(float) / 3.0, f64::from(float) / 7.0),
            mark,
            is_docked,
            hold: BTreeMap::from([(Id::from_bits(wide), fixed)]),
            weapon: Tagged::Beam { reach: fixed },
            reload: Period::from_millis(600),
            grid,
            nothing: (),
            any: Value::table([(mark.to_string(), Value::Int(speed.into()))]),
        }
    })
}

proptest! {
    #[test]
    fn packed_numbers_come_back(numbers in vec(any_bits(), 0..40), shift in 0..128_u32) {
        let numbers = Vec::from_iter(numbers.into_iter().map(|number| number << shift));
        let mut out = Writer::default();
        bits::write(&numbers, &mut out);
        let mut from = Reader::new(&out.bytes);
        prop_assert_eq!(Vec::from_iter(Packed::read(&mut from).unwrap()), numbers);
        prop_assert_eq!(from.remaining(), 0);
    }

    #[test]
    fn any_values_come_back(values in vec(any_value(), 0..6)) {
        let mut column = ColumnWriter::default();
        values.iter().for_each(|value| column.push_value(value));
        let read = values_in(&column.finish()).unwrap();
        prop_assert_eq!(to_bytes(&Value::List(read)), to_bytes(&Value::List(values)));
    }

    #[test]
    fn a_type_comes_back_as_itself_and_as_its_value(ships in vec(any_ship(), 1..5)) {
        let column = column_of(&ships);
        let expected = Vec::from_iter(ships.iter().map(|ship| Value::of(ship).unwrap()));
        prop_assert_eq!(values_in(&column).unwrap(), expected);
        let mut block = Block::all_in(&column).next().unwrap().unwrap();
        for ship in &ships {
            prop_assert_eq!(&block.next::<Ship>().unwrap(), ship);
        }
    }

    #[test]
    fn maths_types_come_back_whole(ships in vec(any_ship(), 1..9), x in vec(any_fixed(), 1..9)) {
        fn comes_back<T: Serialize + DeserializeOwned + PartialEq + 'static>(rows: Vec<T>) -> bool {
            let column = column_of(&rows);
            let mut read = Vec::<T>::new();
            assert_eq!(ColumnWriter::column_of(&Vec::from_iter(&rows)).unwrap(), column);
            Block::all_in(&column).all(|block| block.unwrap().read_whole(&mut read)) && read == rows
        }
        let positions = x.iter().zip(x.iter().rev()).map(|(&x, &y)| Position { x, y, z: Fixed::ONE });
        prop_assert!(comes_back(positions.collect()));
        prop_assert!(comes_back(ships.iter().map(|ship| ship.speed).collect()));
        prop_assert!(comes_back(ships.iter().map(|ship| ship.turn.1).collect()));
        prop_assert!(comes_back(ships));
    }

    #[test]
    fn a_damaged_rotation_is_read_whole_as_it_is_by_rows(ships in vec(any_ship(), 1..3), at: usize, byte: u8) {
        let mut column = column_of(&Vec::from_iter(ships.iter().map(|ship| ship.turn.1)));
        let at = at % column.len();
        column[at] = byte;
        if let Some(Ok(mut block)) = Block::all_in(&column).next() {
            let mut whole = Vec::new();
            let whole = block.read_whole::<Rotation>(&mut whole).then_some(whole);
            prop_assert_eq!(whole, (0..block.rows()).map(|_| block.next().ok()).collect());
        }
    }

    #[test]
    fn damage_is_an_error_or_another_value(ships in vec(any_ship(), 1..3), at: usize, byte: u8) {
        let mut column = column_of(&ships);
        let at = at % column.len();
        column[at] = byte;
        let typed = Block::all_in(&column).next().unwrap().and_then(|mut it| it.next::<Ship>());
        for error in [values_in(&column).err(), typed.err()].into_iter().flatten() {
            prop_assert_eq!(error.kind(), crate::ErrorKind::Input);
        }
    }
}

#[test]
fn whole_numbers_take_their_spread_in_bits_and_names_are_written_once() {
    #[derive(Serialize)]
    struct Row {
        a_rather_long_name: Fixed,
    }
    let rows = Vec::from_iter(
        (0..1000).map(|n| Row { a_rather_long_name: Fixed::from_int(7000 + n % 16) }),
    );
    // Sixteen values are four bits each.
    assert!((500..580).contains(&column_of(&rows).len()), "{}", column_of(&rows).len());
}

#[test]
fn large_rows_end_a_block_early_and_long_columns_have_several() {
    let blocks =
        |column: Vec<u8>| Vec::from_iter(Block::all_in(&column).map(|it| it.unwrap().rows()));
    assert_eq!(blocks(column_of(&vec![vec![0_u8; 200_000]; 5])), [2, 2, 1]);
    assert_eq!(blocks(column_of(&vec![0_u8; MAX_ROWS + 1])), [MAX_ROWS, 1]);
}

#[test]
fn a_few_bytes_cannot_ask_for_many_values() {
    let mut out = Writer::default();
    out.count(MAX_ROWS + 1).signed(0).raw(&[0, 0]);
    assert!(Packed::read(&mut Reader::new(&out.bytes)).is_err());
    assert!(column_of(&[vec![(); 80_000]]).len() > 10_000);
}

#[test]
fn a_hash_map_gives_the_bytes_of_an_ordered_one() {
    let entries = || (0..50_u32).map(|number| (number, number * 3));
    assert_eq!(
        column_of(&[HashMap::<_, _>::from_iter(entries())]),
        column_of(&[BTreeMap::from_iter(entries())])
    );
}

#[test]
fn what_a_value_cannot_hold_is_refused_here_too() {
    let refusal = |value: &dyn Fn(&mut ColumnWriter) -> Result<(), crate::Error>| {
        value(&mut ColumnWriter::default()).unwrap_err().to_string()
    };
    assert!(refusal(&|column| column.push(&Some(None::<u8>))).contains("`Some(None)`"));
    assert!(refusal(&|column| column.push(&super::nested(65))).contains("64 deep"));
}
